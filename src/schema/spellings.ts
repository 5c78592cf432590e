// How Python, Java, Scala, Go and C++ spell the names of types and ops.

/** Where a name in one of TensorFlow's libraries starts. What follows need not be a protobuf package. */
const LIBRARY_ROOT = /^(?:org|tf|tensorflow|tensorflow_serving|tensorboard)$/i;

/** What a language adds to a file's name to make a module or class of it. */
const MODULE_SUFFIX = /(?:_pb2(?:_grpc)?|_go_proto|OuterClass|(?<=[a-z])Protos)$/;

/** Packages whose names the libraries keep, so that one in a path says which type is meant. */
const TELLING_PACKAGES = ['eager', 'data', 'tpu', 'serving', 'profiler', 'keras'];

/** Takes a type URL, C++'s `::` and the JVM's `$` to a dotted name. */
export function dotted(name: string): string {
  return name
    .trim()
    .replace(/^.*\//, '')
    .replace(/::|\$/g, '.')
    .replace(/^\.|\.$/g, '');
}

/** The message that a Java builder or interface belongs to. */
export function withoutBuilder(name: string): string {
  return name.replace(/(?:\.Builder|OrBuilder)$/, '');
}

/** What a dotted name may stand for, likeliest first. C++ and Go join a nested type to its parent, as in `Summary_Value`. */
export function* spellingsOf(name: string): Generator<string> {
  yield name;
  yield withoutBuilder(name);
  yield name.replace(/_(?=[A-Z])/g, '.');
}

/**
 * Whether the modules and packages in `path`, such as `org.tensorflow.util`, can lead to the type `fullName`, which the
 * files `modules` declare. Those are not known for Google's and gRPC's types, and any module is then believed.
 */
export function leadsTo(path: readonly string[], fullName: string, modules: readonly string[]): boolean {
  const fold = (word: string) => word.replace(MODULE_SUFFIX, '').replace(/[_-]/g, '').toLowerCase();
  const named = path.filter((word) => MODULE_SUFFIX.test(word) || /^[A-Z][a-z]/.test(word));
  const fits = (word: string) =>
    modules.length > 0 ? modules.map(fold).includes(fold(word)) : MODULE_SUFFIX.test(word);
  // A module settles it, since Python's directories are not the packages.
  if (named.length > 0) return named.every(fits);
  const packages = fullName.split('.');
  if (packages[0] === 'google') return path[0] === 'com' && path[1] === 'google';
  if (!packages.includes('tensorflow') || !LIBRARY_ROOT.test(path[0]!)) return false;
  if (path[0] === 'org' && !path.includes('tensorflow')) return false;
  return path.every((word) => !TELLING_PACKAGES.includes(word.toLowerCase()) || packages.includes(word.toLowerCase()));
}

const OP_PREFIX =
  /^(?:(?:tf|tensorflow)(?:\.compat\.v[12])?\.(?:raw_)?ops|raw_ops|org\.tensorflow\.op(?:\.[a-z]\w*)*)\./;

/** The classes in org.tensorflow.op.tpu that drop their op's `TPU` prefix. */
const JAVA_TPU_CLASS =
  /^(?:Replicated(?:In|Out)put|ReplicateMetadata|CompilationResult|OrdinalSelector|Compile|Execute)$/;

/** The op that `tf.raw_ops.X` or `org.tensorflow.op.tpu.X` stands for. Any other name comes back as it is. */
export function opNameIn(name: string): string {
  const path = dotted(name);
  if (!OP_PREFIX.test(path)) return name;
  const bare = path.replace(OP_PREFIX, '').replace(/\.(?:Options|Inputs|Attrs)$/, '');
  if (!path.startsWith('org.')) return bare;
  return bare === 'Constant' ? 'Const' : JAVA_TPU_CLASS.test(bare) ? `TPU${bare}` : bare;
}
