# The build folder holds the whole package, so that tests can import it. Only pip installs it.
package_dir = python.get_install_dir(pure: false) / 'gpuspectrogram'
installs = get_option('wheel')

foreach name : ['__init__.py', '_analyzer.py', '_core.py', '_cupy.py', '_engine.pyi', '_jax.py',
    '_inverse_stream.py', '_labelled.py',
    '_keywords.py', '_libraries.py', '_load.py', '_recordings.py', '_settings.py', '_stream.py',
    '_torch.py', '_torch_compile.py', '_torch_gradients.py', '_torch_import.py',
    '_torch_operator.py', 'py.typed',
    'signal.py', '_signal_arrays.py', '_signal_inverse.py', '_signal_ranges.py',
    '_signal_spectra.py', '_signal_windows.py',
    'torch.py', '_torch_fbank.py', '_torch_stft.py', '_torch_tables.py', '_torch_windowed.py']
  configure_file(input: name, output: name, copy: true, install: installs, install_dir: package_dir)
endforeach

python_modules = [shared_module('_engine',
  '../extension/analyzer.c', '../extension/array.c', '../extension/engine.c',
  '../extension/extractor.c', '../extension/forks.c', '../extension/inverse.c',
  '../extension/inverse-stream.c',
  '../extension/result.c', '../extension/run.c', '../extension/stream.c',
  name_prefix: '', name_suffix: 'abi3.so',
  dependencies: [api_dep, extension_dep],
  install: installs, install_dir: package_dir), ffmpeg_module]
