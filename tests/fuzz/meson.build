fuzz_deps = [engine_dep, samples_dep, support_dep, plan_format_dep]
fuzz_targets = static_library('fuzz-targets', 'exercise.c', 'mutate.c', 'plan_target.c', 'targets.c',
  'tflite_seed.c',
  dependencies: fuzz_deps,
)

test('mutations',
  executable('test-mutations', 'test_mutations.c', link_with: fuzz_targets, dependencies: fuzz_deps),
  env: test_env,
  suite: 'fuzz',
  timeout: 900,
)

# tests/fuzz/run builds this with Clang.
executable('fuzzer', 'fuzzer.c',
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  dependencies: fuzz_deps,
  build_by_default: false,
)
