// The stand-ins for rigid bodies. Each follows its body's motion in the CPU's step. A dynamic one
// also feels the grains at once, and so leads its body by what that has yet to be told.
// `scene/coupling.rs` explains the scheme.

// Integer sums do not depend on the order of their terms. A sum has two digits in this base, and
// counts in units of the smallest grain's mass times 1/64 m/s².
const BASE = 4096.0;
const UNITS = 64.0;

fn is_dynamic(proxy: u32) -> bool {
    let inertia = proxies[proxy].inverse_inertia;
    return any(proxies[proxy].inverse_mass + vec3f(inertia[0].x, inertia[1].y, inertia[2].z) > vec3f());
}

// Upper bounds on a proxy's response at `point`, as in `Row`, with its mass split among its walls.
fn proxy_inverse_mass(proxy: u32, point: vec3f, normal: vec3f) -> vec3f {
    let count = f32(atomicLoad(&proxies[proxy].wall_count));
    if count == 0.0 {
        return vec3f();
    }
    let inertia = proxies[proxy].inverse_inertia;
    let arm = point - proxies[proxy].center;
    let tangent = normalize(cross(normal, select(UP, UP.yxz, abs(normal.y) > 0.7)));
    let levers = mat3x3f(cross(arm, normal), cross(arm, tangent), cross(arm, cross(normal, tangent)));
    let turns = inertia * levers;
    let linear = greatest(proxies[proxy].inverse_mass);
    return count * vec3f(
        linear + dot(levers[0], turns[0]),
        2.0 * (linear + dot(levers[1], turns[1]) + dot(levers[2], turns[2])),
        inertia[0].x + inertia[1].y + inertia[2].z,
    );
}

fn add_to_sums(proxy: u32, first: u32, value: vec3f) {
    let high = round(value * (UNITS / BASE));
    let low = round(value * UNITS - high * BASE);
    for (var axis = 0u; axis < 3u; axis++) {
        atomicAdd(&proxies[proxy].sums[first + axis], i32(low[axis]));
        if high[axis] != 0.0 {
            atomicAdd(&proxies[proxy].sums[first + 3u + axis], i32(high[axis]));
        }
    }
}

fn take_sums(proxy: u32, first: u32) -> vec3f {
    var value = vec3f();
    for (var axis = 0u; axis < 3u; axis++) {
        let low = atomicExchange(&proxies[proxy].sums[first + axis], 0);
        let high = atomicExchange(&proxies[proxy].sums[first + 3u + axis], 0);
        value[axis] = (f32(low) + f32(high) * BASE) / UNITS;
    }
    return value;
}

fn load_proxy(proxy: u32, point: vec3f, force: vec3f, torque: vec3f) {
    if any(force != vec3f()) && is_dynamic(proxy) {
        add_to_sums(proxy, 0u, force);
        add_to_sums(proxy, 6u, (cross(point - proxies[proxy].center, force) + torque) / proxies[proxy].lever);
    }
}

// The inner product whose square is twice the kinetic energy for each unit of mass.
fn energy_product(motion: Motion, a: Twist, b: Twist) -> f32 {
    return dot(a.linear, b.linear) + dot(a.angular, motion.inertia_per_mass * b.angular);
}

// A proxy's lead in velocity after a substep in which the grains give it `impulse`. A support that
// the proxy is already leaving gives it nothing, or it would be stopped twice, and bounce.
fn next_lead(proxy: u32, motion: Motion, impulse: Twist) -> Twist {
    let share = 1.0 / f32(params.substeps);
    let surprise = add_scaled(impulse, motion.expected_impulse, -share);
    let steered = add_scaled(proxies[proxy].lead, motion.correction, -share);
    let lead = add_scaled(steered, surprise, 1.0 / proxies[proxy].mass_factor);
    let push = motion.from_supports;
    let sunk = min(energy_product(motion, proxies[proxy].offset, push), 0.0) * share / params.h;
    let unneeded = (energy_product(motion, lead, push) + sunk) / max(energy_product(motion, push, push), 1e-20);
    return add_scaled(lead, push, -clamp(unneeded, 0.0, share));
}

// A proxy's velocity in its current substep. One that bears grains is spared the body's drift,
// which is a jolt at each step.
fn proxy_velocity(proxy: u32, motion: Motion, lead: Twist) -> Twist {
    let time = (f32(proxies[proxy].substep) + 0.5) / f32(params.substeps);
    let body = add_scaled(motion.velocity, motion.velocity_change, time);
    let drifting = add_scaled(body, motion.drift, f32(1u - proxies[proxy].was_loaded));
    return add_scaled(drifting, lead, 1.0);
}

// Readies a proxy for a substep, in which the grains are expected to give it `impulse`.
fn predict(proxy: u32, motion: Motion, impulse: Twist) {
    // The CPU's added mass is late, and a light proxy would be swept away by the first grains.
    let contact_mass = f32(atomicLoad(&proxies[proxy].contact_mass));
    let factor = max(motion.mass_factor, 1.0 + motion.contact_mass_weight * contact_mass);
    // New mass has no lead, and mass that goes takes its momentum along. Neither adds energy.
    proxies[proxy].lead = add_scaled(Twist(), proxies[proxy].lead, min(proxies[proxy].mass_factor / factor, 1.0));
    proxies[proxy].mass_factor = factor;
    proxies[proxy].inverse_mass = motion.inverse_mass / factor;
    proxies[proxy].inverse_inertia = motion.inverse_inertia * (1.0 / factor);
    proxies[proxy].velocity = proxy_velocity(proxy, motion, next_lead(proxy, motion, impulse));
}

fn is_loaded(proxy: u32) -> bool {
    return any(proxies[proxy].impulse.linear != vec3f()) || any(proxies[proxy].impulse.angular != vec3f());
}

// Whether a proxy is free of grains, and within a hundredth of a radius of its body.
fn has_been_caught_up(proxy: u32, motion: Motion) -> bool {
    let offset = proxies[proxy].offset;
    let travel = add_scaled(Twist(), proxies[proxy].lead, params.h * f32(params.substeps));
    return !is_loaded(proxy)
        && sqrt(energy_product(motion, offset, offset) + energy_product(motion, travel, travel)) < 0.01 * params.min_radius;
}

@compute @workgroup_size(64)
fn place_proxies(@builtin(global_invocation_id) id: vec3u) {
    let proxy = id.x;
    if proxy >= params.proxy_count {
        return;
    }
    let motion = motions[proxy];
    if motion.is_new != 0u || has_been_caught_up(proxy, motion) {
        proxies[proxy].offset = Twist();
        proxies[proxy].lead = Twist();
        proxies[proxy].impulse = Twist();
        proxies[proxy].last_impulse = Twist();
    }
    proxies[proxy].center = motion.center + proxies[proxy].offset.linear;
    proxies[proxy].rotation = turned(motion.rotation, proxies[proxy].offset.angular);
    proxies[proxy].was_loaded = u32(is_loaded(proxy));
    proxies[proxy].impulse = Twist();
    proxies[proxy].substep = 0u;
    let inertia = motion.inertia_per_mass;
    proxies[proxy].lever = params.min_radius + sqrt(inertia[0].x + inertia[1].y + inertia[2].z);
    predict(proxy, motion, proxies[proxy].last_impulse);
}

@compute @workgroup_size(64)
fn forget_walls(@builtin(global_invocation_id) id: vec3u) {
    if id.x < params.proxy_count {
        atomicStore(&proxies[id.x].wall_count, 0u);
        atomicStore(&proxies[id.x].contact_mass, 0u);
    }
}

@compute @workgroup_size(64)
fn advance_proxies(@builtin(global_invocation_id) id: vec3u) {
    let proxy = id.x;
    if proxy >= params.proxy_count {
        return;
    }
    let h = params.h;
    let motion = motions[proxy];
    let impulse = Twist(
        motion.inverse_mass * take_sums(proxy, 0u) * h,
        motion.inverse_inertia * take_sums(proxy, 6u) * (proxies[proxy].lever * h),
    );
    proxies[proxy].impulse = add_scaled(proxies[proxy].impulse, impulse, 1.0);
    if proxies[proxy].was_loaded == 0u && is_loaded(proxy) {
        proxies[proxy].was_loaded = 1u;
        proxies[proxy].lead = add_scaled(proxies[proxy].lead, motion.drift, 1.0);
    }
    let lead = next_lead(proxy, motion, impulse);
    let velocity = proxy_velocity(proxy, motion, lead);
    proxies[proxy].center += velocity.linear * h;
    proxies[proxy].rotation = turned(proxies[proxy].rotation, velocity.angular * h);

    let offset = add_scaled(proxies[proxy].offset, lead, h);
    proxies[proxy].offset = add_scaled(offset, motion.drift, -h * f32(proxies[proxy].was_loaded));
    proxies[proxy].lead = lead;
    proxies[proxy].last_impulse = impulse;
    proxies[proxy].substep++;
    predict(proxy, motion, impulse);
}
