known_models = [
  'blazeface',
  'blazeface-full',
  'blazeface-sparse',
  'facedetector-1mb',
  'retinaface',
  'retinaface-awnn',
  'retinaface-ncnn',
  'scrfd',
  'scrfd-ncnn',
  'ultraface',
  'ultraface-int8',
  'ultraface-ncnn',
  'ultraface-raw',
  'yunet',
  'yunet-int8',
  'yunet-n',
  'yunet-n-640',
  'yunet-s',
]

fetch_script = files('fetch')

default_model = 'yunet'
fetched = run_command(fetch_script, 'yunet', meson.current_build_dir() / 'yunet.weights',
  check: false,
)
if fetched.returncode() != 0
  how_to_get_yunet = '@0@\nThen run: meson setup --reconfigure @1@ @2@'.format(
    fetched.stderr().strip(), meson.project_build_root(), meson.project_source_root(),
  )
  if not get_option('fallback_model')
    error('YuNet, the default model, is missing, and fallback_model is off.\n' + how_to_get_yunet)
  endif

  default_model = 'blazeface'
  fetched = run_command(fetch_script, 'blazeface', meson.current_build_dir() / 'blazeface.weights',
    check: false,
  )
  if fetched.returncode() != 0
    error('YuNet, the default model, is missing.\n' + how_to_get_yunet
      + '\n\nThe fallback is missing too.\n' + fetched.stderr().strip())
  endif
  warning('YuNet could not be had, so the built-in model is BlazeFace, which finds only faces '
    + 'near the camera.\n' + how_to_get_yunet)
endif
summary('built-in model',
  default_model == 'yunet' ? 'yunet' : 'blazeface, the fallback: see the warning above for YuNet',
)

card_entries = []
foreach name : known_models
  install_data(name + '.qnet', install_dir: get_option('datadir') / 'qnet/models')
  # Every stream waits for the default model's card, so that one is not worth inflating.
  card_entries += '<file alias="@0@" compressed="@1@">@0@.qnet</file>'.format(
    name, name != default_model,
  )
endforeach

model_resources = import('gnome').compile_resources('resources',
  configure_file(
    input: 'resources.xml.in',
    output: 'resources.xml',
    configuration: {'CARDS': ''.join(card_entries), 'DEFAULT_MODEL': default_model},
  ),
  source_dir: ['.', meson.current_build_dir()],
  c_name: 'qnet',
)

# For `qnet models get`, wherever the command is installed.
fetch_resources = import('gnome').compile_resources('fetch-resources', 'fetch.xml',
  c_name: 'fetch',
)
