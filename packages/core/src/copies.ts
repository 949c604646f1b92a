/**
 * A program may load two copies of Haft, whose objects cannot mix. Under this key, which all copies share, an object
 * gives a class of the copy that made it.
 */
export const MADE_BY: unique symbol = Symbol.for('haft.madeBy');
