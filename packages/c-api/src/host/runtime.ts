import type { EagerContext } from '@haft/backend-eager';
import { createContext } from '@haft/tensor';

/** Every context and session of the program runs its ops here, so handles can pass freely between them. */
export const eager = createContext() as EagerContext;
