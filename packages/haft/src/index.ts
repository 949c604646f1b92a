export * from '@haft/data';
export * from '@haft/nn';
export * from '@haft/tensor';
