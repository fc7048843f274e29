// The records and buffers that the kernels share. `gpu/records.rs` mirrors those that the CPU reads
// or writes. Units are SI, except that the unit of mass is the mass of the smallest grain.

const NONE = 0xffffffffu;

struct Params {
    gravity: vec3f,
    // The length of a substep, and the time from one neighbour search to the next.
    h: f32,
    interval: f32,
    substeps: u32,
    // The metres in one unit of a fixed-point position.
    quantum: f32,
    // Two grains are neighbours if the gap between them is less than this.
    margin: f32,
    min_radius: f32,
    // Level k of the grid holds the grains with radii up to `level_radius`·2ᵏ.
    level_radius: f32,
    levels: u32,
    // The highest speed at which an overlap is undone.
    max_push: f32,
    // The coefficient of friction, and the rolling and spinning resistances in metres.
    surface: vec3f,
    // The speed of the fastest point of any collider.
    wall_speed: f32,
    // The range of `nodes` that is the tree of the colliders.
    tree: vec2u,
    spawn_count: u32,
    zone_count: u32,
    proxy_count: u32,
    capacity: u32,
    // How long ago grains were where they are drawn.
    lag: f32,
    // See `pace.rs`.
    push: f32,
    learning: f32,
    softening: f32,
}

// A grain as the CPU adds and reads it, and as it is drawn.
struct Grain {
    position: vec3f,
    radius: f32,
    velocity: vec3f,
    id: u32,
    angular_velocity: vec3f,
    color: u32,
}

// What a grain's neighbours read. The velocities are those that the last forces would give it in
// the coming substep. `spin` is the angular velocity times the radius.
struct Ball {
    // Fixed point makes a gap equally precise everywhere.
    position: vec3i,
    // Zero for a grain that was refused.
    radius: f32,
    velocity: vec3f,
    inverse_mass: f32,
    spin: vec3f,
    // The inverse mass of the share that each contact gets.
    split_inverse_mass: f32,
}

const SETTLED = 0u;
const NEW = 1u;
const REFUSED = 2u;

// The rest of a grain.
struct State {
    velocity: vec3f,
    id: u32,
    spin: vec3f,
    color: u32,
    // Ranges of `contacts`, as a start and a count. A wall takes two records.
    pairs: vec2u,
    walls: vec2u,
    // At this speed, the grain cannot reach a collider that is not among its walls.
    safe_speed: f32,
    admission: u32,
    // What rounding has left out of the position, in its units, as `pack4x8snorm` gives it.
    remainder: u32,
}

// Where a grain will be half-way to the next search.
struct Site {
    position: vec3i,
    radius: f32,
}

// One grain's copy of a contact, with the force and the torque on that grain.
struct Contact {
    force: vec3f,
    // The normal force that the contact bears without any overlap.
    load: f32,
    torque: vec3f,
    // The other grain, or the collider.
    other: u32,
}

// A plane that is fixed to a collider, and parts a grain from one of its solids or triangles.
struct Plane {
    normal: vec3f,
    gap: f32,
    friction: f32,
}

struct Counters {
    count: u32,
    contact_count: atomic<u32>,
    // The rest is cleared before each step.
    alive: atomic<u32>,
    lost: atomic<u32>,
    refused: atomic<u32>,
    loaded_contacts: atomic<u32>,
    crowded: atomic<u32>,
    // The sum over the grains of their contact forces, in units of 10 m/s² times their mass.
    loads: atomic<u32>,
    // The bits of floats that are not negative, which have the same order as the floats.
    max_overlap: atomic<u32>,
    max_speed: atomic<u32>,
    // The greatest of each coordinate and of its negative, plus 2³¹.
    bounds: array<atomic<u32>, 6>,
}

struct Zone {
    rotation: vec4f,
    center: vec3f,
    is_sink: u32,
    half_size: vec3f,
    count: atomic<u32>,
}

// One node of a tree of bounding boxes, in depth-first order. `end` is the index after its subtree.
struct Node {
    a: vec3f,
    kind: u32,
    b: vec3f,
    end: u32,
    c: vec4f,
}

// A collider's pose is relative to its proxy's.
struct Collider {
    rotation: vec4f,
    position: vec3f,
    proxy: u32,
    surface: vec3f,
    margin: f32,
    surface_velocity: vec3f,
    tree: vec2u,
}

struct Twist {
    linear: vec3f,
    angular: vec3f,
}

// How a rigid body moved in the CPU's step. See `scene/coupling.rs`.
struct Motion {
    // The centre of mass and the rotation at the start.
    rotation: vec4f,
    center: vec3f,
    is_new: u32,
    inverse_mass: vec3f,
    // The body's mass with its added mass, over its own.
    mass_factor: f32,
    inverse_inertia: mat3x3f,
    inertia_per_mass: mat3x3f,
    velocity: Twist,
    velocity_change: Twist,
    // The mean velocity that takes the body to its end pose, less the mean of its two velocities.
    drift: Twist,
    // The grains' impulse that the CPU expected, over the body's own mass.
    expected_impulse: Twist,
    // The changes of velocity that steered the body, and that its supports gave it.
    correction: Twist,
    from_supports: Twist,
    // What each unit of `Proxy.contact_mass` adds to the mass factor, if that comes to more.
    contact_mass_weight: f32,
}

// The stand-in for a rigid body, which feels the grains in every substep.
struct Proxy {
    // The lead in pose and in velocity over the CPU's body, and the grains' impulse in this step.
    // Impulses are divided by the body's own mass.
    offset: Twist,
    lead: Twist,
    impulse: Twist,
    // The mass of the grains that are next to the proxy.
    contact_mass: atomic<u32>,
    mass_factor: f32,
    // That of the last substep.
    last_impulse: Twist,
    rotation: vec4f,
    center: vec3f,
    substep: u32,
    // With the grains' last impulse applied again, as in `Ball`.
    velocity: Twist,
    // With the added mass.
    inverse_inertia: mat3x3f,
    inverse_mass: vec3f,
    was_loaded: u32,
    // The grains' force and torque in this substep, as sums of high and low digits.
    sums: array<atomic<i32>, 12>,
    wall_count: atomic<u32>,
    // The torque is summed as a force at this distance, which is about the size of the body.
    lever: f32,
}

struct Cell {
    count: atomic<u32>,
    start: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> counters: Counters;
@group(0) @binding(2) var<storage, read_write> balls: array<Ball>;
@group(0) @binding(3) var<storage, read_write> next_balls: array<Ball>;
@group(0) @binding(4) var<storage, read_write> states: array<State>;
@group(0) @binding(5) var<storage, read_write> next_states: array<State>;
@group(0) @binding(6) var<storage, read_write> contacts: array<Contact>;
@group(0) @binding(7) var<storage, read> old_contacts: array<Contact>;
@group(0) @binding(8) var<storage, read_write> sites: array<Site>;
// A power of two of cells, and one more that marks the end.
@group(0) @binding(9) var<storage, read_write> cells: array<Cell>;
@group(0) @binding(10) var<storage, read_write> cell_sums: array<atomic<u32>>;
// By a grain's index before the sort: its cell, and then its rank in that cell or its new index.
@group(0) @binding(11) var<storage, read_write> places: array<vec2u>;
@group(0) @binding(12) var<storage, read_write> order: array<u32>;
@group(0) @binding(13) var<storage, read> spawns: array<Grain>;
@group(0) @binding(14) var<storage, read_write> zones: array<Zone>;
@group(0) @binding(15) var<storage, read> nodes: array<Node>;
@group(0) @binding(16) var<storage, read> colliders: array<Collider>;
@group(0) @binding(17) var<storage, read> motions: array<Motion>;
@group(0) @binding(18) var<storage, read_write> proxies: array<Proxy>;
@group(0) @binding(19) var<storage, read_write> grains: array<Grain>;

fn metres(position: vec3i) -> vec3f {
    return vec3f(position) * params.quantum;
}

fn fixed_point(position: vec3f) -> vec3i {
    return vec3i(round(position / params.quantum));
}

// Reserves records of `contacts`. Returns the first, or `NONE` if there is no room.
fn allocate_contacts(count: u32) -> u32 {
    let first = atomicAdd(&counters.contact_count, count);
    if first + count <= arrayLength(&contacts) {
        return first;
    }
    atomicAdd(&counters.crowded, 1u);
    return NONE;
}

// A wall's plane is kept in the record after its contact.
fn plane_of(record: Contact) -> Plane {
    return Plane(record.force, record.load, record.torque.x);
}

fn record_of(plane: Plane) -> Contact {
    return Contact(plane.normal, plane.gap, vec3f(plane.friction), NONE);
}
