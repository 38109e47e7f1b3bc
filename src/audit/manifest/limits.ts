const MIB = 1024 * 1024;

/** Ten times a fleet of 10,000 clusters, and half of the longest string that V8 can hold. */
export const MAX_FILE_BYTES = 256 * MIB;

/** Of one document, or one item of a List. The API server takes 3 MiB; parsing can cost 50 bytes for each one read. */
export const MAX_DOCUMENT_LENGTH = 32 * MIB;

/** The deepest upstream CRD nests about 30 levels. */
export const MAX_DEPTH = 100;

/** go-yaml, and so kubectl, also gives up on a small document once 99% of it comes from aliases. */
export const MAX_ALIAS_FACTOR = 100;

export const inMebibytes = (bytes: number): string => `${bytes / MIB} MiB`;

/** Text that cannot be read. `offset` counts from the start of the text that the thrower was given. */
export class ManifestError extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

export const tooDeep = (offset: number): ManifestError =>
  new ManifestError(`nested more than ${MAX_DEPTH} levels deep`, offset);
