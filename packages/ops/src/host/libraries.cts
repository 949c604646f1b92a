// Libraries that few programs need. CommonJS, because `require` is the one way to load a module synchronously on first
// use that bundlers can still follow.

export = {
  re2: (): typeof import('re2js') => require('re2js'),
  wire: (): typeof import('@bufbuild/protobuf/wire') => require('@bufbuild/protobuf/wire'),
};
