// What a monitor may be called.

/** The attributes of a field for its name. */
export const NAME_RULE = {
  pattern: String.raw`[\p{L}\p{N}_]([\p{L}\p{N}_ .\-]*[\p{L}\p{N}_])?`,
  title: "Letters and digits, with spaces, dots, dashes or underscores between them.",
  maxlength: 100,
};
