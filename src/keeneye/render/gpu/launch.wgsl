// What every entry point has. A workgroup's x and y are its tile, and its z is its task.

struct Launch {
    tasks: u32,  // the address of the first
    two: u32,  // A loop to this is never unrolled, since the compiler cannot know it.
    plane_size: u32,  // pixels in each of the three `planes`
    first_pixel: u32,  // the one of those at which `picture` starts
    channel: i32,
}

// It is no uniform, since Mesa would compile the shader again for each value of one.
@group(0) @binding(2) var<storage, read> launch: Launch;
@group(0) @binding(3) var<storage, read_write> cut_short: atomic<u32>;

// Mesa's software driver ends every loop after one turn, once an invocation has made 65,535 turns
// in all. The result would be wrong with no sign of it, so a last loop finds out.
fn check_loops() {
    if !IS_SOFTWARE { return; }
    var turns = 0u;
    loop {
        turns++;
        if turns == launch.two { break; }
    }
    if turns != launch.two { atomicStore(&cut_short, 1); }
}
