//go:build cgo

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "_cgo_export.h"

static void *callBack(void *handle) {
	fromC((uintptr_t)handle);
	return 0;
}

void callBackOnThread(uintptr_t handle) {
	pthread_t thread;
	pthread_create(&thread, 0, callBack, (void *)handle);
}

void sleepInC(void) {
	for (;;) pause();
}

// The parent of a vfork sleeps uninterruptibly, like a thread on a dead disk.
void stickInKernel(void) {
	if (vfork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sleepInC();
	}
}
