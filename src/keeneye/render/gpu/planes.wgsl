// The buffers of a chunk of views.

// Depth, entity ids and triangle ids. Where the id is 0, the last has the depth of the sky.
@group(0) @binding(4) var<storage, read_write> planes: array<u32>;
@group(0) @binding(5) var<storage, read_write> picture: array<u32>;  // three floats a pixel

const INFINITY_BITS = 0x7F800000u;

fn view_task(index: u32) -> ViewTask { return view_task_at(launch.tasks + index * VIEW_TASK_SIZE); }

// `index` is a pixel's in each plane.
fn in_picture(index: u32) -> u32 { return 3 * (index - launch.first_pixel); }

fn store_hit(index: u32, depth: f32, id: i32, triangle_id: i32, is_sky: bool) {
    planes[index] = select(INFINITY_BITS, bitcast<u32>(depth), id != 0);
    planes[launch.plane_size + index] = u32(id);
    planes[2 * launch.plane_size + index] = select(
        bitcast<u32>(select(FARTHEST, depth, is_sky)), u32(triangle_id), id != 0
    );
}

// Of the surface or the sky.
fn stored_depth(index: u32) -> f32 {
    let is_surface = planes[launch.plane_size + index] != 0;
    return bitcast<f32>(planes[select(2 * launch.plane_size, 0, is_surface) + index]);
}
