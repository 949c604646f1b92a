export * from '@haft/data';
export * from '@haft/formats';
export * from '@haft/nn';
export * from '@haft/tensor';
