/** The tiers of the conformance corpus to export. The second has twice the cases of the first. */
export const TIERS = (process.env.HAFT_INTEROP_TIERS ?? '1').split(',').map(Number);
