"""Readers and writers, one format a module. Start at `folder`, which reads a data set.

finding scenes   folder, discovery, listing, folder_names, scene_index
photos           photos, images, image_header
depth frames     depth, rgbd_layouts, tum, cameras, camera_files, calibration
clouds           clouds, points, cloud_rows, pcd, ply
recordings       recordings, video, bags, ros_streams, ros_messages
labels           formats/, masks, legends, tags, tables, tag_sheet, corrections, text
results          output, output_writer, results, ledger, destinations, export/, model_file
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
