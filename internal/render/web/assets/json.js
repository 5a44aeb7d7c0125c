// Reads the JSON that Go writes.

/** @param {any} value @returns {any} */
function withoutNulls(value) {
  if (value === null) return [];
  if (typeof value !== 'object') return value;
  if (Array.isArray(value)) return typeof value[0] === 'number' ? value : value.map(withoutNulls);
  for (const key of Object.keys(value)) value[key] = withoutNulls(value[key]);
  return value;
}

/** Go writes a nil slice or map as null. Here it is empty, as answers.d.ts has it. @param {Response} response @returns {Promise<any>} */
export const readJSON = async response => withoutNulls(await response.json());
