/** A shape of the API before it is JSON, when what it leaves out may still be there as `undefined`. */
export type Written<T> = T extends object
  ? { [Key in keyof T]: Written<T[Key]> | (undefined extends T[Key] ? undefined : never) }
  : T;
