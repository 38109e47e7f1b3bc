/**
 * Whether JSON text opens more than `limit` arrays and objects at once. Asked before parsing, as parsing megabytes of
 * brackets takes a second and hundreds of MiB.
 */
export function nestsDeeperThan(limit: number, json: string): boolean {
  // Most reviews have fewer brackets than the limit, and `indexOf` counts them far faster than the loop below.
  if (countUpTo(limit, '{', json) + countUpTo(limit, '[', json) < limit) return false;
  let depth = 0;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '"') at = endOfString(json, at);
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > limit) return true;
  }
  return false;
}

function countUpTo(limit: number, char: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(char); at >= 0 && count < limit; at = text.indexOf(char, at + 1)) count++;
  return count;
}

function endOfString(json: string, opening: number): number {
  for (let quote = json.indexOf('"', opening + 1); quote >= 0; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return json.length;
}
