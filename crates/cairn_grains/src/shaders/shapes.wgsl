// The distance from a point to a leaf of a collider's tree, in the collider's frame.

// A box from `a` to `b`, around the nodes up to `end`.
const BOUNDS = 0u;
// A leaf of the tree of colliders. `c.x` is the collider's index.
const COLLIDER = 1u;
// The corners are `a`, `b` and `c.xyz`. `c.w` is the friction, or negative for the collider's.
const TRIANGLE = 2u;
// A convex solid whose faces are the triangles up to `end`.
const HULL = 3u;
// These lie at `a` with the rotation `c`, and `b` is half the size of their box.
const CAPSULE = 4u;
const CUBOID = 5u;
const CYLINDER = 6u;
const CONE = 7u;
const HALF_SPACE = 8u;

const UP = vec3f(0.0, 1.0, 0.0);
const FAR = 1e30;

// `distance` is negative inside a solid.
struct Separation {
    normal: vec3f,
    distance: f32,
}

fn from_offset(offset: vec3f, fallback: vec3f) -> Separation {
    return Separation(unit_or(offset, fallback), length(offset));
}

fn offset_from_segment(p: vec3f, a: vec3f, b: vec3f) -> vec3f {
    let along = b - a;
    return p - a - along * saturate(dot(p - a, along) / max(dot(along, along), 1e-30));
}

fn shorter(a: vec3f, b: vec3f) -> vec3f {
    return select(b, a, dot(a, a) < dot(b, b));
}

fn triangle_normal(node: Node) -> vec3f {
    return unit_or(cross(node.b - node.a, node.c.xyz - node.a), vec3f());
}

fn from_triangle(p: vec3f, node: Node) -> Separation {
    let a = node.a;
    let b = node.b;
    let c = node.c.xyz;
    let normal = triangle_normal(node);
    let sides = normal * mat3x3f(cross(b - a, p - a), cross(c - b, p - b), cross(a - c, p - c));
    if all(sides >= vec3f()) && any(sides > vec3f()) {
        let height = dot(p - a, normal);
        return Separation(select(normal, -normal, height < 0.0), abs(height));
    }
    let nearer = shorter(offset_from_segment(p, a, b), offset_from_segment(p, b, c));
    return from_offset(shorter(nearer, offset_from_segment(p, c, a)), normal);
}

fn from_hull(p: vec3f, first: u32, end: u32) -> Separation {
    var inside = Separation(UP, -FAR);
    var outside = Separation(UP, FAR);
    for (var face = first; face < end; face++) {
        let node = nodes[face];
        let normal = triangle_normal(node);
        let height = dot(p - node.a, normal);
        if height > inside.distance && any(normal != vec3f()) {
            inside = Separation(normal, height);
        }
        if height > 0.0 && height < outside.distance {
            let separation = from_triangle(p, node);
            if separation.distance < outside.distance {
                outside = separation;
            }
        }
    }
    if inside.distance > 0.0 {
        return outside;
    }
    return inside;
}

fn from_box(p: vec3f, half: vec3f) -> Separation {
    let signs = select(vec3f(1.0), vec3f(-1.0), p < vec3f());
    let beyond = abs(p) - half;
    let most = greatest(beyond);
    if most > 0.0 {
        return from_offset(max(beyond, vec3f()) * signs, UP);
    }
    let axis = vec3(beyond.x == most, beyond.y == most, beyond.z == most);
    let first = vec3(axis.x, axis.y && !axis.x, !axis.x && !axis.y);
    return Separation(vec3f(first) * signs, most);
}

// For the profile of a cone, where x is the distance from its axis.
fn from_cone_profile(p: vec3f, half: vec3f) -> Separation {
    let rim = vec3f(half.x, -half.y, 0.0);
    let side = normalize(vec3f(2.0 * half.y, half.x, 0.0));
    let heights = vec2f(dot(p - rim, side), rim.y - p.y);
    if all(heights <= vec2f()) {
        return Separation(select(-UP, side, heights.x > heights.y), max(heights.x, heights.y));
    }
    let offsets = array(offset_from_segment(p, rim, UP * half.y), offset_from_segment(p, rim, UP * rim.y));
    return from_offset(shorter(offsets[0], offsets[1]), side);
}

fn from_solid(p: vec3f, kind: u32, half: vec3f) -> Separation {
    if kind == HALF_SPACE {
        return Separation(UP, p.y);
    }
    if kind == CUBOID {
        return from_box(p, half);
    }
    if kind == CAPSULE {
        let end = half.y - half.x;
        let core = from_offset(p - UP * clamp(p.y, -end, end), vec3f(1.0, 0.0, 0.0));
        return Separation(core.normal, core.distance - half.x);
    }
    let radial = from_offset(vec3f(p.x, 0.0, p.z), vec3f(1.0, 0.0, 0.0));
    let in_profile = vec3f(radial.distance, p.y, 0.0);
    var profile = from_box(in_profile, vec3f(half.xy, FAR));
    if kind == CONE {
        profile = from_cone_profile(in_profile, half);
    }
    return Separation(radial.normal * profile.normal.x + UP * profile.normal.y, profile.distance);
}

fn from_leaf(p: vec3f, leaf: u32) -> Separation {
    let node = nodes[leaf];
    if node.kind == TRIANGLE {
        return from_triangle(p, node);
    }
    if node.kind == HULL {
        return from_hull(p, leaf + 1u, node.end);
    }
    let local = from_solid(unrotate(node.c, p - node.a), node.kind, node.b);
    return Separation(rotate(node.c, local.normal), local.distance);
}

fn triangle_support(node: Node, direction: vec3f) -> f32 {
    return greatest(direction * mat3x3f(node.a, node.b, node.c.xyz));
}

// An upper bound on how far a node reaches along `direction`. It is exact for flat-faced leaves.
fn support(index: u32, direction: vec3f) -> f32 {
    let node = nodes[index];
    switch node.kind {
        case BOUNDS: {
            return dot(select(node.a, node.b, direction > vec3f()), direction);
        }
        case TRIANGLE: {
            return triangle_support(node, direction);
        }
        case HULL: {
            var most = -FAR;
            for (var face = index + 1u; face < node.end; face++) {
                most = max(most, triangle_support(nodes[face], direction));
            }
            return most;
        }
        case HALF_SPACE: {
            return FAR;
        }
        default: {
            return dot(node.a, direction) + dot(node.b, abs(unrotate(node.c, direction)));
        }
    }
}

fn is_within_reach(p: vec3f, bounds: Node, reach: f32) -> bool {
    let offset = p - clamp(p, bounds.a, bounds.b);
    return dot(offset, offset) <= reach * reach;
}
