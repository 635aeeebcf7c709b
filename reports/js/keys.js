// Moving along a row of things that is a single stop for the Tab key.

/**
 * The place that a key leads to, which takes the key from the browser; null for any other key.
 * @param {KeyboardEvent} event
 * @param {number} place
 * @param {number} count of places
 */
export function stepOfKey(event, place, count) {
  const next = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: count - 1 }[event.key];
  if (next === undefined || event.altKey || event.ctrlKey || event.metaKey) return null;
  event.preventDefault();
  return Math.max(0, Math.min(count - 1, next));
}
