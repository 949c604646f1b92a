export * from '@haft/device-kit';
