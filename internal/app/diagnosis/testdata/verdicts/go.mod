// This file keeps the recordings out of the module that go install downloads.
module verdicts
