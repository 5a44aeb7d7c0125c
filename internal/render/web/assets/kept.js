// What the page remembers across a reload. A browser may refuse storage, and then it is only forgotten.

/** @param {() => Storage} storage */
const keptIn = storage => ({
  /** @param {string} name */
  get(name) {
    try {
      return storage().getItem(`lagwhy ${name}`) ?? undefined;
    } catch {
      return undefined;
    }
  },
  /** @param {string} name @param {string} value */
  set(name, value) {
    try {
      storage().setItem(`lagwhy ${name}`, value);
    } catch {
      // It holds until the reload.
    }
  },
});

export const forTab = keptIn(() => sessionStorage), forGood = keptIn(() => localStorage);
