import { init } from '@haft/distributed';
import { failureOf, report } from './report.mjs';

const [claimedSize] = process.argv.slice(2);
if (claimedSize !== undefined) process.env.OMPI_COMM_WORLD_SIZE = claimedSize;
report(0, await failureOf(init()));
