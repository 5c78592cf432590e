import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Where scripts/install-peers.sh puts things. */
export const PEERS = process.env.TFWIRE_PEERS ?? join(homedir(), '.cache/tfwire-peers');

export const PROTOC = join(PEERS, 'tools/bin/protoc');
export const BUF = join(PEERS, 'tools/bin/buf');
export const GRPCURL = join(PEERS, 'tools/bin/grpcurl');
export const PYTHON = join(PEERS, 'tf/bin/python');

/** Keeps TensorFlow quiet, and away from cloud metadata servers. */
export const TENSORFLOW_ENV = { NO_GCE_CHECK: 'true', TPU_SKIP_MDS_QUERY: '1', TF_CPP_MIN_LOG_LEVEL: '2' };

const PROTOS = fileURLToPath(new URL('../../../protos', import.meta.url));

/** Recorded cases and other projects' files, which are kept outside the repository. */
export const REFERENCE = process.env.TFWIRE_REFERENCE ?? join(PROTOS, '../../shared');
export const HAS_REFERENCE = existsSync(join(REFERENCE, 'tensorflow/schema.binpb'));

/** Gives protoc our schema, which schema.test.ts proves equal to TensorFlow's. */
export function protocSchemaArgs() {
  const files = ['eager', 'event', 'example', 'master', 'saved_model', 'tpu', 'worker'];
  return [`-I${PROTOS}`, `-I${join(PEERS, 'tools/include')}`, ...files.map((name) => `tensorflow/${name}.proto`)];
}
