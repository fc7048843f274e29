//! For buoyancy: the volume of a *part*, which is one convex solid or mesh, that lies under a
//! plane, and the centre of that volume. A ball has a closed form, other round solids are
//! integrated over their discs, and the rest are summed over their triangles. *Wet* means under the
//! plane.

use std::f32::consts::PI;
use std::ops::Add;

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::convex::radial;
use super::{Convex, Geometry, Plane};
use crate::math::max;

/// The nodes in [0, 1] and the weights of Gauss-Legendre quadrature with four points.
const GAUSS: [(f32, f32); 4] = [
    (0.069_431_85, 0.173_927_42),
    (0.330_009_5, 0.326_072_58),
    (0.669_990_5, 0.326_072_58),
    (0.930_568_2, 0.173_927_42),
];

/// A volume under a plane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Immersed {
    /// In m³.
    pub volume: f32,
    /// The volume times its centre.
    moment: Vec3A,
}

impl Immersed {
    /// The centre of the volume, which is the centre of buoyancy.
    pub fn center(&self) -> Vec3A {
        if self.volume > 0.0 { self.moment / self.volume } else { Vec3A::ZERO }
    }

    /// Another volume with the same centre.
    fn with_volume(self, volume: f32) -> Self {
        let center = if self.volume == 0.0 { Vec3A::ZERO } else { self.moment / self.volume };
        Self { volume, moment: center * volume }
    }
}

impl Add for Immersed {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { volume: self.volume + other.volume, moment: self.moment + other.moment }
    }
}

impl Geometry {
    /// What lies under a `surface`, whose normal points up. Both it and the result are in the
    /// part's frame. An open mesh counts as closed by a lid, as the hull of a boat is by its deck.
    pub fn immersed(&self, surface: Plane) -> Immersed {
        let Plane { normal, offset } = surface;
        if offset <= -self.reach_along(-normal) {
            return Immersed::default();
        }
        // Any greater depth would only add terms that cancel.
        let surface = Plane { normal, offset: offset.min(self.reach_along(normal)) };
        match *self {
            Self::Convex(Convex::Sphere { radius }) => spherical_cap(radius, surface),
            Self::Convex(ref solid @ Convex::Capsule { radius, half_length }) => {
                let radius_at = |y: f32| {
                    max(radius * radius - max(y.abs() - half_length, 0.0).powi(2), 0.0).sqrt()
                };
                revolved(solid, [half_length + radius, half_length], radius_at, surface)
            }
            Self::Convex(ref solid @ Convex::Cylinder { radius, half_height }) => {
                revolved(solid, [half_height; 2], |_| radius, surface)
            }
            Self::Convex(ref solid @ Convex::Cone { radius, half_height }) => revolved(
                solid,
                [half_height; 2],
                |y| 0.5 * radius * (1.0 - y / half_height),
                surface,
            ),
            _ => self.columns(surface),
        }
    }

    /// Sums the columns of water between each triangle and the surface, by the divergence theorem.
    fn columns(&self, surface: Plane) -> Immersed {
        let mut sum = Immersed::default();
        let mut add = |corners: [Vec3A; 3]| {
            let depths = corners.map(|corner| -surface.height_of(corner));
            let mut wet = ArrayVec::<_, 4>::new();
            for (i, j) in [(0, 1), (1, 2), (2, 0)] {
                wet.extend((depths[i] > 0.0).then_some((corners[i], depths[i])));
                if (depths[i] > 0.0) != (depths[j] > 0.0) {
                    wet.push((
                        corners[i].lerp(corners[j], depths[i] / (depths[i] - depths[j])),
                        0.0,
                    ));
                }
            }
            for next in 2..wet.len() {
                sum = sum + column([wet[0], wet[next - 1], wet[next]], surface.normal);
            }
        };
        self.visit_triangles(&mut add);
        if let Self::Mesh(mesh) = self
            && !mesh.is_closed()
        {
            mesh.lid().iter().copied().for_each(add);
        }
        // The sum is negative for a mesh whose triangles face inwards.
        sum.with_volume(sum.volume.abs())
    }
}

/// The column between a triangle and the surface, given each corner with its depth. It is negative
/// if the triangle faces `up`. Its moment uses `∫fg dA = A/12·(Σfᵢgᵢ + Σfᵢ·Σgᵢ)`, where A is the
/// area seen from above, f the depth, g the point halfway up, and i runs over the corners.
#[inline]
fn column(corners @ [a, b, c]: [(Vec3A, f32); 3], up: Vec3A) -> Immersed {
    let area = -0.5 * (b.0 - a.0).cross(c.0 - a.0).dot(up);
    let [p, q, r] = corners.map(|(corner, depth)| corner + up * (0.5 * depth));
    let depth = a.1 + b.1 + c.1;
    let moment = (p * a.1 + q * b.1 + r * c.1 + (p + q + r) * depth) * (area / 12.0);
    Immersed { volume: area * depth / 3.0, moment }
}

/// The part of a ball about the origin that lies under a plane, which must meet the ball.
fn spherical_cap(radius: f32, Plane { normal, offset }: Plane) -> Immersed {
    let depth = radius + offset;
    let volume = PI * depth * depth * (radius - depth / 3.0);
    Immersed { volume, moment: normal * (-0.25 * PI * (depth * (radius - offset)).powi(2)) }
}

/// Integrates a solid of revolution along its axis Y, over the wet circular segment of each disc.
/// The solid ends at y = ±`end`, and its profile `radius_at` may have kinks at y = ±`kink`.
fn revolved(
    solid: &Convex,
    [end, kink]: [f32; 2],
    radius_at: impl Fn(f32) -> f32,
    Plane { normal, offset }: Plane,
) -> Immersed {
    let (across, sine) = (radial(normal), normal.with_y(0.0).length());
    let depth_at = |y: f32| offset - normal.y * y;
    // The discs with any wet area form one interval of y, around the solid's lowest point. Those
    // with any dry area form another, around its highest. The integrand is smooth between the ends
    // of these intervals and the kinks, so each such span gets its own quadrature.
    let mut breaks = ArrayVec::<f32, 8>::from_iter([-end, -kink, kink, end]);
    for side in [-1.0, 1.0] {
        let reaches = |y: f32| sine * radius_at(y) - side * depth_at(y) > 0.0;
        let inside = (solid.core_support(normal * side) + normal * side * solid.convex_radius()).y;
        let outer = [-end, end].into_iter().filter(|&end| reaches(inside) && !reaches(end));
        breaks.extend(outer.map(|outside| bisect([inside, outside], reaches)));
    }
    breaks.sort_unstable_by(f32::total_cmp);

    let slice = |y: f32, thickness: f32| {
        let (radius, depth) = (radius_at(y), depth_at(y));
        // The signed distance from the disc's centre to the waterline, which is positive if the
        // centre is wet.
        let chord = if depth.abs() < sine * radius { depth / sine } else { radius.copysign(depth) };
        let half_width = max(radius * radius - chord * chord, 0.0).sqrt();
        let area = radius * radius * libm::atan2f(half_width, -chord) + chord * half_width;
        let moment = Vec3A::Y * (area * y) - across * (half_width.powi(3) / 1.5);
        Immersed { volume: area * thickness, moment: moment * thickness }
    };
    let spans =
        breaks.windows(2).map(|ends| (ends[0], ends[1] - ends[0])).filter(|span| span.1 > 0.0);
    let slices = spans.flat_map(|(start, length)| {
        GAUSS.map(|(node, weight)| slice(start + length * node, length * weight))
    });
    slices.fold(Immersed::default(), Add::add)
}

/// The point between two at which `holds` stops being true.
fn bisect([mut inside, mut outside]: [f32; 2], holds: impl Fn(f32) -> bool) -> f32 {
    for _ in 0..f32::MANTISSA_DIGITS {
        let middle = inside.midpoint(outside);
        *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::shape::tests::{random_shape, random_vector};
    use crate::{Pose, Probe};

    /// The reference sums the lengths of a grid of rays inside the solid.
    #[test]
    fn the_immersed_volume_and_the_silhouette_are_those_that_rays_find() {
        const RAYS: i32 = 60;
        let rng = &mut fastrand::Rng::with_seed(4);
        for _ in 0..120 {
            let (shape, up) = (random_shape(rng), Vec3A::from(random_vector(rng)).normalize());
            let [part] = shape.parts() else { continue };
            let (geometry, (u, v)) = (&part.geometry, up.any_orthonormal_pair());
            let span = |axis: Vec3A| [-geometry.reach_along(-axis), geometry.reach_along(axis)];
            let at = |[low, high]: [f32; 2], share: f32| low + (high - low) * share;
            let ([bottom, top], us, vs) = (span(up), span(u), span(v));
            let (level, cell) = (
                at([bottom, top], 0.3 + 0.9 * rng.f32()),
                (us[1] - us[0]) * (vs[1] - vs[0]) / (RAYS * RAYS) as f32,
            );
            let (mut volume, mut moment, mut area) = (0.0, Vec3A::ZERO, 0.0);
            for index in 0..RAYS * RAYS {
                let share =
                    |i: i32, j: i32| (i as f32 + (j as f32 * 0.618 + 0.5).fract()) / RAYS as f32;
                let (i, j) = (index / RAYS, index % RAYS);
                let base = u * at(us, share(i, j)) + v * at(vs, share(j, i));
                let cast = |from: f32, way: f32| {
                    let ray = Probe::ray(Vec3::from(base + up * from), Vec3::from(up * way));
                    Some(from + way * ray.test((geometry, &Pose::IDENTITY), f32::MAX)?.distance)
                };
                let Some((low, high)) = cast(bottom - 0.1, 1.0).zip(cast(top + 0.1, -1.0)) else {
                    continue;
                };
                let length = (high.min(level) - low).max(0.0);
                (volume, area) = (volume + cell * length, area + cell);
                moment += (base + up * (low + 0.5 * length)) * cell * length;
            }
            let immersed = geometry.immersed(Plane { normal: up, offset: level });
            assert!(
                (immersed.volume / volume - 1.0).abs() < 0.02,
                "{geometry:?}: {immersed:?}, {volume}"
            );
            let size = geometry.local_bounds().extents().length();
            assert!(immersed.center().distance(moment / volume) < 0.005 * size, "{geometry:?}");
            assert!((geometry.silhouette(up).area / area - 1.0).abs() < 0.02, "{geometry:?}");
        }
    }
}
