// One substep. Each grain solves its own copy of each of its contacts: those with other grains by
// mass-splitting Jacobi (Tonge, Benevolenski and Voroshilov, 2012), and then its walls by
// Gauss-Seidel, so that they have the last word.

// Contacts point in different directions, so each after the first splits a mass only by this share.
const SPLITTING = 0.62;
// A contact counts from this many substeps before it closes.
const LOOK_AHEAD = 2.5;
// A pair's compliance over the sum of its inverse masses. It must exceed that of the iteration,
// which is the factor by which the masses are split.
const SOFTNESS = 5.5;
// A ball's mass times its squared radius over its inertia.
const SPIN_RESPONSE = 2.5;
// The torque rows share the spin with the friction rows, and take this many times smaller steps.
const TORQUE_CAUTION = 3.0;
// A wall turns rigid at an overlap of this share of the radius.
const MAX_WALL_OVERLAP = 0.25;
const MAX_WALL_PASSES = 3u;

// The accelerations of a ball's velocity and spin.
fn acceleration(ball: Ball, contact: Contact, normal: vec3f) -> Twist {
    let turning = cross(contact.force, normal) + contact.torque / ball.radius;
    return Twist(ball.inverse_mass * contact.force, SPIN_RESPONSE * ball.inverse_mass * turning);
}

fn pair_row(a: Ball, b: Ball, normal: vec3f, gap: f32) -> Row {
    let split = vec2f(a.split_inverse_mass, b.split_inverse_mass);
    let radii = vec2f(a.radius, b.radius);
    let linear = split.x + split.y;
    let angular = split / (radii * radii);
    // A larger grain has more contacts.
    let compliances = vec2f(a.inverse_mass, b.inverse_mass) * radii * (SOFTNESS / params.min_radius);
    return Row(
        normal,
        gap,
        (a.velocity - b.velocity) + cross(normal, a.spin + b.spin),
        a.spin / a.radius - b.spin / b.radius,
        vec3f(linear, (1.0 + SPIN_RESPONSE) * linear, TORQUE_CAUTION * SPIN_RESPONSE * (angular.x + angular.y)),
        max(compliances.x + compliances.y, 1.2 * linear),
        min(a.radius, b.radius),
        FAR,
        params.surface,
    );
}

fn wall_row(ball: Ball, velocity: Twist, collider: Collider, plane: Plane, passes: u32) -> Row {
    let proxy = collider.proxy;
    let n = plane.normal;
    let point = metres(ball.position) - n * ball.radius;
    let belt = rotate(proxies[proxy].rotation, collider.surface_velocity);
    let wall_velocity = proxy_velocity_at(proxy, point) + belt - n * dot(belt, n);
    let own = ball.inverse_mass * vec3f(1.0, 1.0 + SPIN_RESPONSE, SPIN_RESPONSE / (ball.radius * ball.radius));
    // The proxy does not move between passes, so its mass is split among them too.
    let inverse_mass = own + f32(passes) * proxy_inverse_mass(proxy, point, n);
    return Row(
        n,
        plane.gap,
        velocity.linear + cross(n, velocity.angular) - wall_velocity,
        velocity.angular / ball.radius - proxies[proxy].velocity.angular,
        inverse_mass * vec3f(1.0, 1.0, TORQUE_CAUTION),
        SOFTNESS * inverse_mass.x,
        ball.radius,
        MAX_WALL_OVERLAP * ball.radius,
        vec3f(plane.friction, collider.surface.yz),
    );
}

// Adds the walls' part to a ball's acceleration `sum`, from its velocity `start`.
fn solve_walls(ball: Ball, range: vec2u, start: Twist, sum: ptr<function, Twist>) {
    let end = range.x + 2u * range.y;
    for (var k = range.x; k < end; k += 2u) {
        *sum = add_scaled(*sum, acceleration(ball, contacts[k], plane_of(contacts[k + 1u]).normal), 1.0);
    }
    let passes = min(range.y, MAX_WALL_PASSES);
    for (var round = 0u; round < passes; round++) {
        for (var k = range.x; k < end; k += 2u) {
            let old = contacts[k];
            let plane = plane_of(contacts[k + 1u]);
            let velocity = add_scaled(start, *sum, params.h);
            let contact = iterate(old, wall_row(ball, velocity, colliders[old.other], plane, passes));
            contacts[k] = contact;
            let change = Contact(contact.force - old.force, 0.0, contact.torque - old.torque, NONE);
            *sum = add_scaled(*sum, acceleration(ball, change, plane.normal), 1.0);
        }
    }
}

// The velocity at which a ball moves. The solver may not have stopped a very fast one, which is
// then held back for this substep, and keeps its momentum.
fn safe_velocity(ball: Ball, range: vec2u, wanted: vec3f) -> vec3f {
    var velocity = wanted;
    for (var k = range.x; k < range.x + 2u * range.y; k += 2u) {
        let plane = plane_of(contacts[k + 1u]);
        let wall = proxy_velocity_at(colliders[contacts[k].other].proxy, metres(ball.position));
        let approach = params.h * dot(wall - velocity, plane.normal);
        let room = max(plane.gap + 2.0 * MAX_WALL_OVERLAP * ball.radius, 0.0);
        if approach > room {
            velocity = mix(wall, velocity, room / approach);
        }
    }
    return velocity;
}

// Moves a ball's walls with their bodies while it moves at `velocity`, and loads those bodies.
fn advance_walls(ball: Ball, range: vec2u, velocity: vec3f) {
    let position = metres(ball.position);
    for (var k = range.x; k < range.x + 2u * range.y; k += 2u) {
        let contact = contacts[k];
        let proxy = colliders[contact.other].proxy;
        var plane = plane_of(contacts[k + 1u]);
        load_proxy(proxy, position - plane.normal * ball.radius, -contact.force, -contact.torque);
        let turn = proxies[proxy].velocity.angular * params.h;
        plane.gap += params.h * dot(velocity - proxy_velocity_at(proxy, position), plane.normal);
        plane.normal = normalize(plane.normal + cross(turn, plane.normal));
        contacts[k + 1u] = record_of(plane);
    }
}

@compute @workgroup_size(64)
fn solve(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= counters.count {
        return;
    }
    let ball = balls[i];
    if ball.radius == 0.0 {
        next_balls[i] = ball;
        return;
    }
    let h = params.h;
    let pairs = states[i].pairs;
    var sum = Twist(params.gravity, vec3f());
    var touching = 0.0;
    for (var k = pairs.x; k < pairs.x + pairs.y; k++) {
        let old = contacts[k];
        let other = balls[old.other];
        let offset = metres(ball.position - other.position);
        let separation = from_offset(offset, select(UP, -UP, i < old.other));
        let gap = separation.distance - (ball.radius + other.radius);
        let next_gap = gap + LOOK_AHEAD * h * dot(ball.velocity - other.velocity, separation.normal);
        if min(gap, next_gap) > 0.0 && all(old.force == vec3f()) {
            continue;
        }
        let contact = iterate(old, pair_row(ball, other, separation.normal, gap));
        contacts[k] = contact;
        sum = add_scaled(sum, acceleration(ball, contact, separation.normal), 1.0);
        touching += 1.0;
    }

    let start = Twist(states[i].velocity, states[i].spin);
    let wall_range = states[i].walls;
    solve_walls(ball, wall_range, start, &sum);
    let velocity = add_scaled(start, sum, h);
    states[i].velocity = velocity.linear;
    states[i].spin = velocity.angular;

    let moving = safe_velocity(ball, wall_range, cut_to_length(velocity.linear, states[i].safe_speed));
    advance_walls(ball, wall_range, moving);
    let travel = moving * (h / params.quantum) + unpack4x8snorm(states[i].remainder).xyz;
    states[i].remainder = pack4x8snorm(vec4f(travel - round(travel), 0.0));
    let predicted = add_scaled(velocity, sum, h);
    next_balls[i] = Ball(
        ball.position + vec3i(round(travel)),
        ball.radius,
        predicted.linear,
        ball.inverse_mass,
        predicted.angular,
        ball.inverse_mass * (1.0 + SPLITTING * max(touching - 1.0, 0.0)),
    );
}
