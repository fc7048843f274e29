// One projected iteration on a contact, from its last forces.
//
// An iteration carries a force one grain further, so a pile gives like a spring. A contact that
// overlaps is made softer than that spring, by its compliance, and the difference damps the pile.
// It then slowly takes its force over as a remembered load, which needs no overlap. So at rest the
// overlap is the same at any depth, as in an augmented Lagrangian method.

// A load grows while the overlap is above the second share of the smaller radius, and is cut so as
// to leave the first. In between it rests, and cannot feed an oscillation.
const RESTING_OVERLAP = vec2f(0.004, 0.028);
// A load is at most the force of an overlap of this many radii. That bounds the energy in grains
// that are crushed.
const MAX_LOAD = 4.0;

struct Row {
    // Towards the grain.
    normal: vec3f,
    gap: f32,
    // Of the grain's surface at the contact, relative to the other's.
    velocity: vec3f,
    angular_velocity: vec3f,
    // The change of the normal, tangential and angular velocity for a unit of impulse.
    inverse_mass: vec3f,
    // An overlap δ bears the force δ/(compliance·h²), in the longest substep that would do.
    compliance: f32,
    // The smaller radius.
    radius: f32,
    // The overlap at which the contact turns rigid.
    max_overlap: f32,
    // As in `Params`.
    surface: vec3f,
}

fn iterate(old: Contact, row: Row) -> Contact {
    let h = params.h;
    let n = row.normal;
    let response = row.inverse_mass * h;
    let speed = dot(row.velocity, n);
    let old_normal = dot(old.force, n);

    var normal = old_normal - (speed + max(row.gap + row.max_overlap, 0.0) / h) / response.x;
    var load = 0.0;
    if row.gap < 0.0 {
        let compliance = row.compliance * params.softening;
        let softness = params.push * compliance * h;
        let push = min(-row.gap * params.push / h, params.max_push);
        let residual = speed - push + softness * (old_normal - old.load);
        normal = max(normal, old_normal - residual / (response.x + softness));
        let stiffness = 1.0 / (compliance * h * h);
        let resting = RESTING_OVERLAP * row.radius;
        load = old.load + params.learning * stiffness * max(-row.gap - resting.y, 0.0);
        load = min(load, min(normal - stiffness * resting.x, stiffness * MAX_LOAD * row.radius));
    } else {
        normal = old_normal - (speed + row.gap / h) / response.x;
    }
    if normal <= 0.0 {
        return Contact(vec3f(), 0.0, vec3f(), old.other);
    }

    let limits = row.surface * normal;
    let sticking = old.force - row.velocity / response.y;
    let friction = cut_to_length(sticking - n * dot(sticking, n), limits.x);
    let holding = old.torque - row.angular_velocity / response.z;
    let twist = dot(holding, n);
    let torque = cut_to_length(holding - n * twist, limits.y) + n * clamp(twist, -limits.z, limits.z);
    return Contact(n * normal + friction, max(load, 0.0), torque, old.other);
}
