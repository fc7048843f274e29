// Sorts the grains by the cells of a hashed grid, and drops those that have left. The grid has a
// level for each doubling of the radius. A cell's grains keep their order, so runs repeat.

// A cell of the finest level is 2¹⁸ units of position wide.
const CELL_BITS = 18u;
// A grain is lost beyond this many cells from the origin, before its position could overflow.
const MAX_CELLS = 8000;
// The prefix sum goes over runs of cells, and groups of runs.
const RUN = 16u;
const GROUP = 256u;

// The ratio of the radii is at most 8, so there are at most three levels.
fn level_of(radius: f32) -> u32 {
    let level = u32(radius > params.level_radius) + u32(radius > 2.0 * params.level_radius);
    return min(level, params.levels - 1u);
}

fn cell_at(position: vec3i, level: u32) -> vec3i {
    return position >> vec3u(CELL_BITS + level);
}

// The cells of a row along x stay next to each other in memory.
fn key_of(cell: vec3i, level: u32) -> u32 {
    let row = (u32(cell.y) * 0x9e3779b1u) ^ (u32(cell.z) * 0x85ebca6bu) ^ (level * 0xc2b2ae35u);
    return ((row ^ (row >> 15u)) + u32(cell.x)) & (arrayLength(&cells) - 2u);
}

fn site_of(i: u32) -> Site {
    let travel = states[i].velocity * (0.5 * params.interval);
    return Site(balls[i].position + fixed_point(travel), balls[i].radius);
}

// Whether the segment from `start` along `path` meets a zone.
fn meets_zone(zone: u32, start: vec3f, path: vec3f) -> bool {
    let rotation = zones[zone].rotation;
    let half_path = unrotate(rotation, 0.5 * path);
    let middle = unrotate(rotation, start - zones[zone].center) + half_path;
    let half = zones[zone].half_size;
    let reach = abs(half_path);
    return all(abs(middle) <= half + reach)
        && all(abs(cross(middle, half_path)) <= half.yzx * reach.zxy + half.zxy * reach.yzx);
}

// Whether a grain stays. One that goes is counted by its reason.
fn stays(i: u32) -> bool {
    if balls[i].radius == 0.0 {
        return false;
    }
    let position = metres(balls[i].position);
    let path = states[i].velocity * params.interval;
    for (var zone = 0u; zone < params.zone_count; zone++) {
        // The paths of successive searches overlap, since a grain's velocity changes between them.
        if zones[zone].is_sink != 0u && meets_zone(zone, position - path, 2.0 * path) {
            atomicAdd(&zones[zone].count, 1u);
            return false;
        }
    }
    if all(abs(position) + abs(path) < metres(vec3i(MAX_CELLS << CELL_BITS))) {
        return true;
    }
    atomicAdd(&counters.lost, 1u);
    return false;
}

@compute @workgroup_size(64)
fn count_cells(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i == 0u {
        atomicStore(&counters.contact_count, 0u);
    }
    places[i] = vec2u(NONE);
    if i < counters.count && stays(i) {
        let site = site_of(i);
        let level = level_of(site.radius);
        let key = key_of(cell_at(site.position, level), level);
        places[i] = vec2u(key, atomicAdd(&cells[key].count, 1u));
    }
}

// `cell_sums` has the sum of each run, and then the sum of each group.
fn run_count() -> u32 {
    return arrayLength(&cells) / RUN;
}

@compute @workgroup_size(64)
fn sum_cells(@builtin(global_invocation_id) id: vec3u) {
    let run = id.x;
    var sum = 0u;
    for (var cell = run * RUN; cell < (run + 1u) * RUN; cell++) {
        sum += atomicLoad(&cells[cell].count);
    }
    atomicStore(&cell_sums[run], sum);
    if sum > 0u {
        atomicAdd(&cell_sums[run_count() + run / GROUP], sum);
    }
}

// Gives each cell its start, and clears its count for the next sort.
@compute @workgroup_size(64)
fn start_cells(@builtin(global_invocation_id) id: vec3u) {
    let run = id.x;
    var start = 0u;
    for (var group = 0u; group < run / GROUP; group++) {
        start += atomicLoad(&cell_sums[run_count() + group]);
    }
    for (var earlier = run / GROUP * GROUP; earlier < run; earlier++) {
        start += atomicLoad(&cell_sums[earlier]);
    }
    for (var cell = run * RUN; cell < (run + 1u) * RUN; cell++) {
        cells[cell].start = start;
        start += atomicExchange(&cells[cell].count, 0u);
    }
    if run + 1u == run_count() {
        cells[run_count() * RUN].start = start;
        counters.count = start;
    }
}

@compute @workgroup_size(64)
fn list_cells(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if places[i].x == NONE {
        return;
    }
    let key = places[i].x;
    order[cells[key].start + places[i].y] = i;
    if places[i].y == 0u {
        atomicStore(&cell_sums[run_count() + key / RUN / GROUP], 0u);
    }
}

@compute @workgroup_size(64)
fn reorder(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if places[i].x == NONE {
        return;
    }
    let key = places[i].x;
    var index = cells[key].start;
    for (var k = cells[key].start; k < cells[key + 1u].start; k++) {
        index += u32(order[k] < i);
    }
    places[i].y = index;
    next_balls[index] = balls[i];
    next_states[index] = states[i];
    sites[index] = site_of(i);
}
