// Functions' names, and patterns for them. Go has the same rules, and profileview/testdata/names.json holds both to them.

/** A generic function's one name, without its type arguments. @param {string} name */
export function identity(name) {
  if (!name.includes('[')) return name;
  let depth = 0, plain = '';
  for (const character of name) {
    if (character === '[') plain += depth++ ? '' : '[...]';
    else if (character === ']' && depth) depth--;
    else if (!depth) plain += character;
  }
  return plain;
}

/** A function's name as it is displayed: without the directories or the major version of its import path. @param {string} name */
export function short(name) {
  const plain = identity(name).split(' {', 1)[0].replace(/(\/|%2e)v\d+\./g, '.');
  return plain.slice(plain.lastIndexOf('/') + 1).replaceAll('%2e', '.');
}

/** @param {string} text */
const escaped = text => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/**
 * Stands in for profileview.Matching in a saved page, which has no server to ask.
 * @param {{function: string, file?: string}[]} frames @param {string} pattern @param {boolean} inFiles
 */
export function matching(frames, pattern, inFiles) {
  const spellings = frames.map(frame => [frame.function, identity(frame.function), short(frame.function)]);
  const called = spellings.map(names => [...names, names[2].replace(/^[^.]*\.?/, '')]);
  if (pattern.includes('.') && called.some(names => names.includes(pattern))) {
    return frames.filter((_, i) => called[i].some(name => name.startsWith(pattern) && '.-'.includes(name.charAt(pattern.length)))).map(frame => frame.function);
  }
  const flags = pattern.startsWith('(?i)') ? 'i' : '', text = pattern.slice(flags ? 4 : 0), expressions = [new RegExp(escaped(text), flags)];
  let failed;
  try {
    expressions.push(new RegExp(text.replace(/\\.|\(\*[\p{L}\p{N}_]+(\[[^|\\]*\])?\)|\[(\.\.\.|go\.shape\.[^|\\]*)\]/gu, part => part[0] === '\\' ? part : escaped(part)), flags));
  } catch (error) {
    failed = error;
  }
  const chosen = frames.filter(({file}, i) => [...spellings[i], ...inFiles && file ? [file] : []].some(name => expressions.some(one => one.test(name))));
  if (failed && !chosen.length) throw new Error(`${pattern} is not a regular expression: put a \\ before a character that is meant as itself.`);
  return chosen.map(frame => frame.function);
}
