// Quaternions, as (x, y, z, w), and small vector functions.

fn rotate(q: vec4f, v: vec3f) -> vec3f {
    return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v);
}

fn unrotate(q: vec4f, v: vec3f) -> vec3f {
    return rotate(vec4f(-q.xyz, q.w), v);
}

fn compose(a: vec4f, b: vec4f) -> vec4f {
    return vec4f(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

// The rotation `q` followed by one about a rotation vector. The series of the tangent is more
// precise at small angles than a GPU's sine.
fn turned(q: vec4f, turn: vec3f) -> vec4f {
    return normalize(compose(vec4f(turn * (0.5 + dot(turn, turn) / 24.0), 1.0), q));
}

fn unit_or(v: vec3f, fallback: vec3f) -> vec3f {
    let squared = dot(v, v);
    return select(fallback, v * inverseSqrt(max(squared, 1e-30)), squared > 1e-30);
}

fn cut_to_length(v: vec3f, limit: f32) -> vec3f {
    return v * min(1.0, limit * inverseSqrt(max(dot(v, v), 1e-30)));
}

fn greatest(v: vec3f) -> f32 {
    return max(v.x, max(v.y, v.z));
}

// a + k·b.
fn add_scaled(a: Twist, b: Twist, k: f32) -> Twist {
    return Twist(a.linear + k * b.linear, a.angular + k * b.angular);
}
