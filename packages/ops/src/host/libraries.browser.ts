// A browser cannot load a module synchronously, so its bundle holds the libraries from the start.

import * as wire from '@bufbuild/protobuf/wire';
import * as re2 from 're2js';
import type { libraries as deferred } from './libraries.js';

export const libraries: typeof deferred = { re2: () => re2, wire: () => wire };
