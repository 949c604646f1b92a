export { readCsv, type StreamCsvOptions, streamCsv } from './csv/index.js';
export type { CsvOptions } from './csv/options.js';
export { type BatchOptions, Dataset, type ShardOptions, type ShuffleOptions } from './dataset/dataset.js';
export type { Batched } from './dataset/stack.js';
export { readIdx } from './idx.js';
export { type ImageFolder, type ImageFolderOptions, type LabelledImage, readImageFolder } from './images/folder.js';
export { type ImageOptions, readImage } from './images/image.js';
