// Fuses small values into one message, since each message costs a round trip whatever its size.

import type { DType, HostTensor } from '@haft/core';
import { bytesOf } from '@haft/core/internal';

/** Beyond this, a message's fixed cost is small beside that of copying into a bucket. */
const BUCKET_BYTES = 2 ** 20;

export interface Part {
  readonly dtype: DType;
  readonly shape: HostTensor['shape'];
  readonly bytes: Uint8Array;
}

interface Bucket {
  readonly dtype: DType;
  readonly members: Uint8Array[];
  length: number;
}

export function toPart({ dtype, shape, data }: HostTensor): Part {
  return { dtype, shape, bytes: bytesOf(data as Exclude<HostTensor['data'], Uint8Array[]>) };
}

function fillBuckets(parts: readonly Part[]): Bucket[] {
  const buckets: Bucket[] = [];
  for (const { dtype, bytes } of parts) {
    let bucket = buckets.find((each) => each.dtype === dtype && each.length + bytes.length <= BUCKET_BYTES);
    if (bucket === undefined) {
      bucket = { dtype, members: [], length: 0 };
      buckets.push(bucket);
    }
    bucket.members.push(bytes);
    bucket.length += bytes.length;
  }
  return buckets;
}

type Exchange = (bytes: Uint8Array, dtype: DType) => Promise<void>;

async function exchangeBucket({ dtype, members, length }: Bucket, exchange: Exchange): Promise<void> {
  if (members.length === 1) return exchange(members[0], dtype);
  const fused = new Uint8Array(length);
  let end = 0;
  const places = members.map((member) => {
    const place = fused.subarray(end, end + member.length);
    place.set(member);
    end += member.length;
    return place;
  });
  await exchange(fused, dtype);
  for (const [index, member] of members.entries()) member.set(places[index]);
}

/** Overwrites each part with what `exchange` makes of it. One bucket is filled while the one before it is sent. */
export async function exchangeFused(parts: readonly Part[], exchange: Exchange): Promise<void> {
  await Promise.all(fillBuckets(parts).map((bucket) => exchangeBucket(bucket, exchange)));
}
