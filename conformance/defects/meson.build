# A plain program for each defect of NVIDIA's driver or of a layer. Some fault a real device, so
# these tests run them only on the reference driver, where each must pass.
foreach name : [
  'cluster_shape_update',
  'conditional_after_clone',
  'conditional_beside_cloned_child',
  'copy_update_to_pageable',
  'disabled_cooperative_kernel',
  'disabled_memset_order',
  'edge_removed_without_data',
  'empty_graph_order',
  'failed_body_capture',
  'green_copy_edit',
  'instantiate_during_capture',
  'kernel_node_without_context',
  'layers/pinned_destination_read_back',
  'memset_update_to_managed',
  'priority_flag_not_reported',
  'refused_callback_hangs',
  'refused_update_result',
  'short_loop_beside_other_work',
  'tall_copy_in_body',
  'update_lost_by_disabling',
]
  test(
    'defect.' + fs.name(name),
    executable(fs.name(name), name + '.cpp', dependencies: [cuda_headers, dependency('threads')], link_with: reference_drop_in),
    env: {'LD_LIBRARY_PATH': drop_in_folder},
    workdir: fs.parent(kernels_fatbin.full_path()),
    depends: kernels_fatbin,
    suite: ['conformance', 'reference'],
  )
endforeach
