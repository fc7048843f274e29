// Fences each grain off from the colliders by a few planes, its *walls*, until the next search.
//
// A convex leaf lies wholly behind the tangent plane at its nearest point, so a grain that stays in
// front of that plane cannot enter it at any speed. Leaves are taken nearest first. One that is
// behind a wall of the same body needs none, which also hides the seams of meshes and tiles.

const MAX_WALLS = 6u;
const BISECTIONS = 9u;
// A leaf counts as behind a wall if it stands out by less than this share of the grain's radius.
const SEAM_HEIGHT = 0.01;
// A wall takes over the forces of an old one if the cosine between their normals is above this.
const SAME_WALL = 0.9;

struct Wall {
    plane: Plane,
    collider: u32,
    leaf: u32,
}

var<private> walls: array<Wall, MAX_WALLS>;
var<private> wall_count: u32;

// A grain in the frame of a collider.
struct View {
    rotation: vec4f,
    start: vec3f,
    // Its travel until the next search, if neither velocity changes.
    path: vec3f,
    // With the collider's margin.
    radius: f32,
}

fn proxy_velocity_at(proxy: u32, point: vec3f) -> vec3f {
    let velocity = proxies[proxy].velocity;
    return velocity.linear + cross(velocity.angular, point - proxies[proxy].center);
}

fn view_from(collider: Collider, i: u32) -> View {
    let position = metres(balls[i].position);
    let body = proxies[collider.proxy].rotation;
    let rotation = compose(body, collider.rotation);
    let in_body = unrotate(body, position - proxies[collider.proxy].center);
    let velocity = states[i].velocity - proxy_velocity_at(collider.proxy, position);
    return View(
        rotation,
        unrotate(collider.rotation, in_body - collider.position),
        unrotate(rotation, velocity * params.interval),
        balls[i].radius + collider.margin,
    );
}

fn is_fenced_off(node: u32, proxy: u32, view: View) -> bool {
    for (var k = 0u; k < wall_count; k++) {
        let wall = walls[k];
        if wall.leaf == node {
            return true;
        }
        if colliders[wall.collider].proxy == proxy {
            let normal = unrotate(view.rotation, wall.plane.normal);
            let offset = dot(view.start, normal) - wall.plane.gap - view.radius;
            if support(node, normal) < offset + SEAM_HEIGHT * view.radius {
                return true;
            }
        }
    }
    return false;
}

struct Candidate {
    gap: f32,
    collider: u32,
    leaf: u32,
}

// The nearest leaf within `max_gap` of a grain that is not yet behind a wall.
fn next_candidate(i: u32, max_gap: f32) -> Candidate {
    var best = Candidate(max_gap, NONE, NONE);
    let position = metres(balls[i].position);
    var outer = params.tree.x;
    while outer < params.tree.y {
        let top = nodes[outer];
        if top.kind == BOUNDS {
            let is_near = is_within_reach(position, top, balls[i].radius + max(best.gap, 0.0));
            outer = select(top.end, outer + 1u, is_near);
            continue;
        }
        outer++;
        let index = u32(top.c.x);
        let collider = colliders[index];
        let view = view_from(collider, i);
        var inner = collider.tree.x;
        while inner < collider.tree.y {
            let at = inner;
            let node = nodes[at];
            inner = node.end;
            if node.kind == BOUNDS && !is_within_reach(view.start, node, view.radius + max(best.gap, 0.0)) {
                continue;
            }
            if is_fenced_off(at, collider.proxy, view) {
                continue;
            }
            if node.kind == BOUNDS {
                inner = at + 1u;
                continue;
            }
            let gap = from_leaf(view.start, at).distance - view.radius;
            if gap < best.gap {
                best = Candidate(gap, index, at);
            }
        }
    }
    return best;
}

// The tangent plane at the point where the grain's path meets a leaf, or passes closest to it. The
// plane at the start of the path could stop a grain that would have missed.
fn wall_for(candidate: Candidate, i: u32) -> Wall {
    let collider = colliders[candidate.collider];
    let view = view_from(collider, i);
    // Bisection keeps a tangent plane that the path approaches, and if it misses, one that it
    // leaves. Each is a normal and the gap at the start.
    var ahead = vec4f();
    var behind = vec4f();
    var range = vec2f(0.0, 1.0);
    for (var k = 0u; k < BISECTIONS; k++) {
        let time = select(0.5 * (range.x + range.y), 0.0, k == 0u);
        let separation = from_leaf(view.start + time * view.path, candidate.leaf);
        let gap = separation.distance - view.radius;
        let rate = dot(separation.normal, view.path);
        if k == 0u || (gap > 0.0 && rate < 0.0) {
            ahead = vec4f(separation.normal, gap - time * rate);
            range.x = time;
        } else {
            behind = select(vec4f(), vec4f(separation.normal, gap - time * rate), gap > 0.0);
            range.y = time;
        }
        if ahead.w <= 0.0 || ahead.w + dot(ahead.xyz, view.path) >= 0.0 {
            behind = vec4f();
            break;
        }
    }
    // Any mix of two tangent planes has the leaf behind it, and this one lies along the path.
    let along = ahead * dot(behind.xyz, view.path) - behind * dot(ahead.xyz, view.path);
    if along.w > 0.0 && length(along.xyz) > 0.0 {
        ahead = along / length(along.xyz);
    }
    var plane = Plane(rotate(view.rotation, ahead.xyz), ahead.w, collider.surface.x);
    let node = nodes[candidate.leaf];
    if node.kind == TRIANGLE && node.c.w >= 0.0 {
        plane.friction = node.c.w;
    }
    return Wall(plane, candidate.collider, candidate.leaf);
}

// The contact of the old wall that is most like a new one.
fn warm_start(normal: vec3f, old: vec2u) -> Contact {
    var contact = Contact();
    var best = SAME_WALL;
    for (var k = old.x; k < old.x + 2u * old.y; k += 2u) {
        let cosine = dot(normal, plane_of(old_contacts[k + 1u]).normal);
        if cosine > best {
            best = cosine;
            contact = old_contacts[k];
        }
    }
    return contact;
}

// This runs before `find_pairs`, so that there is always room for the walls.
@compute @workgroup_size(64)
fn find_walls(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= counters.count {
        return;
    }
    let radius = balls[i].radius;
    // A wall may bring the grain up to its own speed.
    let speed = max(length(states[i].velocity), params.wall_speed);
    let max_gap = params.margin + (speed + params.wall_speed) * params.interval;
    var safe_speed = speed + params.margin / params.interval;
    var least_gap = FAR;
    wall_count = 0u;
    loop {
        let candidate = next_candidate(i, max_gap);
        if candidate.leaf == NONE {
            break;
        }
        if wall_count == MAX_WALLS {
            let carried = proxy_velocity_at(colliders[candidate.collider].proxy, metres(balls[i].position));
            safe_speed = length(carried) + max(candidate.gap, params.margin) / params.interval;
            break;
        }
        least_gap = min(least_gap, candidate.gap);
        walls[wall_count] = wall_for(candidate, i);
        wall_count++;
    }
    states[i].safe_speed = safe_speed + 0.25 * radius / params.interval;
    if states[i].admission == NEW {
        states[i].admission = select(SETTLED, REFUSED, least_gap < -ADMITTED_OVERLAP * radius);
    }

    let old = states[i].walls;
    states[i].walls = vec2u();
    if wall_count == 0u || states[i].admission == REFUSED {
        return;
    }
    let first = allocate_contacts(2u * wall_count);
    states[i].walls = vec2u(first, wall_count);
    for (var k = 0u; k < wall_count; k++) {
        let wall = walls[k];
        var contact = warm_start(wall.plane.normal, old);
        contact.other = wall.collider;
        contacts[first + 2u * k] = contact;
        contacts[first + 2u * k + 1u] = record_of(wall.plane);
        let proxy = colliders[wall.collider].proxy;
        if is_dynamic(proxy) {
            atomicAdd(&proxies[proxy].wall_count, 1u);
            if wall.plane.gap < params.margin {
                atomicAdd(&proxies[proxy].contact_mass, u32(round(1.0 / balls[i].inverse_mass)));
            }
        }
    }
}
