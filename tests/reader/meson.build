read_recordings = executable('read-recordings', 'read-recordings.c', dependencies: source_dep)
