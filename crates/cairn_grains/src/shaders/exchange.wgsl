// The kernels that bring grains in from the CPU, and that measure and copy them for it.

@compute @workgroup_size(64)
fn spawn(@builtin(global_invocation_id) id: vec3u) {
    let i = counters.count + id.x;
    if id.x >= params.spawn_count || i >= params.capacity {
        return;
    }
    let grain = spawns[id.x];
    let position = fixed_point(grain.position);
    let spin = grain.angular_velocity * grain.radius;
    let smallness = params.min_radius / grain.radius;
    let inverse_mass = smallness * smallness * smallness;
    let predicted = grain.velocity + params.gravity * params.h;
    balls[i] = Ball(position, grain.radius, predicted, inverse_mass, spin, 2.0 * inverse_mass);
    states[i] = State(grain.velocity, grain.id, spin, grain.color, vec2u(), vec2u(), 0.0, NEW, 0u);
}

@compute @workgroup_size(1)
fn count_spawns() {
    let taken = min(params.spawn_count, params.capacity - counters.count);
    counters.count += taken;
    atomicAdd(&counters.refused, params.spawn_count - taken);
}

// Empties the places of the refused grains, which the next sort drops.
@compute @workgroup_size(64)
fn dismiss(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i < counters.count && states[i].admission == REFUSED {
        balls[i].radius = 0.0;
        sites[i].radius = 0.0;
        atomicAdd(&counters.refused, 1u);
    }
}

// No sum of loads can overflow, and one impact counts for little.
const MAX_COUNTED_LOAD = 1000.0;

// Most grains set no record, and reading first spares them the contended write.
fn raise_bound(index: u32, coordinate: i32) {
    let value = u32(coordinate) + 0x80000000u;
    if value > atomicLoad(&counters.bounds[index]) {
        atomicMax(&counters.bounds[index], value);
    }
}

@compute @workgroup_size(64)
fn measure(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= counters.count || balls[i].radius == 0.0 {
        return;
    }
    let ball = balls[i];
    let state = states[i];
    var overlap = 0.0;
    var loaded = 0u;
    var forces = 0.0;
    for (var k = state.pairs.x; k < state.pairs.x + state.pairs.y; k++) {
        let j = contacts[k].other;
        forces += length(contacts[k].force);
        if j > i {
            let depth = ball.radius + balls[j].radius - length(metres(ball.position - balls[j].position));
            overlap = max(overlap, 0.5 * depth / min(ball.radius, balls[j].radius));
            loaded += u32(any(contacts[k].force != vec3f()));
        }
    }
    for (var k = state.walls.x; k < state.walls.x + 2u * state.walls.y; k += 2u) {
        overlap = max(overlap, -0.5 * plane_of(contacts[k + 1u]).gap / ball.radius);
        loaded += u32(any(contacts[k].force != vec3f()));
    }
    atomicAdd(&counters.alive, 1u);
    atomicAdd(&counters.loads, u32(min(0.1 * forces * ball.inverse_mass, MAX_COUNTED_LOAD)));
    atomicAdd(&counters.loaded_contacts, loaded);

    // The bits of −0 would beat those of every positive number.
    let bits = bitcast<vec2u>(abs(vec2f(overlap, length(state.velocity))));
    if bits.x > atomicLoad(&counters.max_overlap) {
        atomicMax(&counters.max_overlap, bits.x);
    }
    if bits.y > atomicLoad(&counters.max_speed) {
        atomicMax(&counters.max_speed, bits.y);
    }
    for (var axis = 0u; axis < 3u; axis++) {
        raise_bound(axis, -ball.position[axis]);
        raise_bound(3u + axis, ball.position[axis]);
    }
    for (var zone = 0u; zone < params.zone_count; zone++) {
        if zones[zone].is_sink == 0u && meets_zone(zone, metres(ball.position), vec3f()) {
            atomicAdd(&zones[zone].count, 1u);
        }
    }
}

// Places without a grain get a radius of zero.
@compute @workgroup_size(64)
fn publish(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    var grain = Grain();
    if i < counters.count && balls[i].radius > 0.0 {
        let ball = balls[i];
        let state = states[i];
        let position = metres(ball.position) - state.velocity * params.lag;
        grain = Grain(position, ball.radius, state.velocity, state.id, state.spin / ball.radius, state.color);
    }
    grains[i] = grain;
}
