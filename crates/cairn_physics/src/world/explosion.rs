//! `World::explode`. The blast is a flux of momentum along rays from its centre, and each body
//! takes what falls on it. The call applies pending edits, and then changes the scene only by
//! applying impulses, which wake their bodies.
//!
//! A *proxy*, or *part*, is one convex solid or mesh of a collider. The faces of each part's box
//! are cut into *cells* that look small from the centre. A few rays in each cell measure the part's
//! exposed area, and one of them finds whether the cell is sheltered.

use glam::{Vec3, Vec3A};

use super::World;
use crate::body::Body;
use crate::collision::{Proxy, TreeFilter};
use crate::error::{Error, check_cap, check_range};
use crate::limits::{MAX_LENGTH, MAX_LOAD, MAX_SPEED, MIN_LENGTH};
use crate::math::{Aabb, PointQuery, Pose, SweptAabb, Twist, WorldAabb, WorldPoint};
use crate::pool::Slot;
use crate::scene::Scene;
use crate::shape::Geometry;
use crate::tuning::CONTACT_MARGIN;
use crate::{BodyId, BodyKind, Probe, Waking};

/// A cell is halved while half of its longer side subtends more than this many radians at the
/// centre.
const MAX_CELL_ANGLE: f32 = 0.125;

/// The number of rays in each cell, and the step of the Fibonacci lattice that they form.
const RAYS: (u32, u32) = (34, 21);

/// A cell is also halved while half of its longer side exceeds this share of √(the part's projected
/// area), so that enough rays hit a part that fills little of its box.
const MAX_CELL_SHARE: f32 = 0.3;

/// `MAX_CELL_SHARE` halves no cell whose half side is under this share of the box's diagonal.
const MIN_CELL_SHARE: f32 = 1.0 / 128.0;

/// A blast that is no deeper in a solid than this many metres is moved out to the surface.
const MAX_EMBEDDING: f32 = 0.05;

/// A blast that is moved out ends this many metres above the surface.
const CLEARANCE: f32 = 2e-3;

/// `MAX_EMBEDDING` and `CLEARANCE` shrink in proportion for a blast whose radius is under this many
/// metres.
const SMALL_RADIUS: f32 = 5.0;

/// Within this share of `CLEARANCE` from a mesh, rounding hides which side a blast is on, so it is
/// moved to the front.
const UNKNOWN_SIDE: f32 = 0.1;

/// An obstacle within this share of a ray's length from the surface that the ray hits is flush with
/// that surface, and does not shelter it. For an obstacle that is thinner, half its width is taken.
/// A flush mesh of another body does shelter it.
const FLUSH: f32 = 1e-4;

/// A blast, which pushes each dynamic body by the area that it shows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Explosion {
    /// Where the blast is.
    pub center: WorldPoint,
    /// The distance at which the blast has faded to nothing, in metres.
    pub radius: f32,
    /// The strength. A square metre that faces the blast from d metres away gets `impulse·(1 −
    /// d/radius)/d²` N·s. A negative value pulls.
    pub impulse: f32,
    /// The most speed that any point of a body gains, in m/s. Nothing outruns the gas that drives it.
    pub max_speed: f32,
    /// The layers of the colliders that are pushed, a bit for each.
    pub mask: u32,
    /// The layers of the colliders that shelter what is behind them.
    pub blockers: u32,
}

impl Explosion {
    /// A blast that everything feels, and that everything blocks.
    pub fn new(center: WorldPoint, radius: f32, impulse: f32) -> Self {
        Self { center, radius, impulse, max_speed: 50.0, mask: u32::MAX, blockers: u32::MAX }
    }

    fn check(&self) -> Result<(), Error> {
        self.center.check("centre of an explosion")?;
        check_range("radius of an explosion", self.radius, MIN_LENGTH..=MAX_LENGTH)?;
        check_range("impulse of an explosion", self.impulse, -MAX_LOAD..=MAX_LOAD)?;
        check_cap("max speed of an explosion", self.max_speed)
    }
}

impl World {
    /// Sets off an explosion now, and wakes what it pushes. A dynamic body that holds the centre deep
    /// inside, as a grenade does, is neither pushed nor a shelter.
    pub fn explode(&mut self, explosion: &Explosion) -> Result<(), Error> {
        explosion.check()?;
        self.apply_edits();
        let blast = Blast::new(&self.scene, explosion);
        let (mut near, reach) = (Vec::new(), Aabb::default().grown(explosion.radius));
        self.scene
            .broad_phase
            .visit_moving(&WorldAabb::around(blast.center, reach), |it| near.push(it));
        near.retain(|&slot| blast.pushes(slot));
        near.sort_unstable_by_key(|&slot| (self.scene.proxies[slot].body.index(), slot.index()));

        let of_body = |proxies: &[Slot<Proxy>]| {
            let body = self.scene.proxies[proxies[0]].body;
            let impulse =
                proxies.iter().fold(Twist::ZERO, |sum, &slot| sum + blast.impulse_on(slot));
            (
                BodyId(self.scene.bodies.handle(body)),
                blast.capped(impulse, &self.scene.bodies[body]),
            )
        };
        let bodies =
            near.chunk_by(|&a, &b| self.scene.proxies[a].body == self.scene.proxies[b].body);
        let impulses: Vec<_> = bodies.map(of_body).collect();
        let results = impulses.into_iter().map(|(id, it)| {
            self.apply_impulse(id, it.linear.into(), it.angular.into(), Waking::Wake)
        });
        results.fold(Ok(()), Result::and)
    }
}

/// An explosion in a scene. Its vectors are relative to `center`.
struct Blast<'a> {
    scene: &'a Scene,
    explosion: &'a Explosion,
    center: WorldPoint,
    /// The proxies that contain the centre, as a grenade's casing does.
    casing: Vec<Slot<Proxy>>,
}

/// A rectangle, as its centre and half of each side.
type Cell = (Vec3A, [Vec3A; 2]);

impl<'a> Blast<'a> {
    /// Places the blast, and finds its casing. A rocket bursts on a wall, and rounding may put it
    /// just inside, so a blast near a surface is moved out.
    fn new(scene: &'a Scene, explosion: &'a Explosion) -> Self {
        let mut blast = Self { scene, explosion, center: explosion.center, casing: Vec::new() };
        let scale = (explosion.radius / SMALL_RADIUS).min(1.0);
        let clearance = CLEARANCE * scale;
        for slot in blast.solids_within(clearance) {
            let proxy = &scene.proxies[slot];
            let surface = Probe::point(Vec3::ZERO).solid(false);
            let pose = proxy.pose_about(blast.center);
            let hit = surface.test((&proxy.geometry, &pose), MAX_EMBEDDING * scale);
            // A blast that is deep in a small shape stays there, and the shape becomes its casing.
            let is_shallow = |gap: f32| gap < clearance && -gap < 0.25 * proxy.size;
            if let Some(hit) = hit.filter(|hit| is_shallow(hit.gap)) {
                let normal = Vec3A::from(hit.normal);
                let front = (hit.gap.abs() < UNKNOWN_SIDE * clearance)
                    .then(|| front_of(&proxy.geometry, &pose, normal, clearance));
                blast.center =
                    blast.center + front.flatten().unwrap_or(normal) * (clearance - hit.gap);
            }
        }
        blast.casing = blast.solids_within(0.0);
        blast
    }

    /// The solid proxies within this distance of the centre, in the order of their slots.
    fn solids_within(&self, mut distance: f32) -> Vec<Slot<Proxy>> {
        let (mut found, query) = (Vec::new(), PointQuery::new(Vec3A::ZERO));
        self.scene.broad_phase.query(
            TreeFilter::All,
            self.center,
            &query,
            &mut distance,
            |slot, &mut limit| {
                let proxy = &self.scene.proxies[slot];
                let pose = proxy.pose_about(self.center);
                // A dynamic closed mesh counts as solid, like a barrel. Any other may be a room.
                let is_near = Probe::point(Vec3::ZERO).test((&proxy.geometry, &pose), limit).is_some()
                    || matches!(&proxy.geometry, Geometry::Mesh(mesh) if proxy.kind == BodyKind::Dynamic
                        && mesh.encloses(pose.inverse_transform_point(Vec3A::ZERO)));
                found.extend((is_near && proxy.is_solid()).then_some(slot));
            },
        );
        found.sort_unstable_by_key(|slot| slot.index());
        found
    }

    /// Whether a proxy holds the centre, or is of a dynamic body that does.
    fn is_casing(&self, slot: Slot<Proxy>) -> bool {
        let proxy = &self.scene.proxies[slot];
        self.casing.iter().any(|&it| {
            it == slot
                || proxy.kind == BodyKind::Dynamic && self.scene.proxies[it].body == proxy.body
        })
    }

    fn pushes(&self, slot: Slot<Proxy>) -> bool {
        let proxy = &self.scene.proxies[slot];
        proxy.kind == BodyKind::Dynamic
            && proxy.is_solid()
            && proxy.layers.memberships & self.explosion.mask != 0
            && !self.is_casing(slot)
    }

    /// The impulse on one proxy, and its moment about the body's centre of mass.
    fn impulse_on(&self, slot: Slot<Proxy>) -> Twist {
        let proxy = &self.scene.proxies[slot];
        let (pose, (axes, bounds)) = (proxy.pose_about(self.center), proxy.geometry.oriented_box());
        let (middle, half) = (pose.transform_point(axes * bounds.center()), 0.5 * bounds.extents());
        let rotation = pose.rotation * axes;
        let seen_from = rotation.conjugate() * -middle;
        let is_inside = seen_from.abs().cmple(half).all();
        let (mut cells, mut total) = (Vec::<Cell>::new(), Twist::ZERO);
        for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let [out, u, v] =
                [0, 1, 2].map(|turn| rotation * (Vec3A::AXES[(axis + turn) % 3] * half));
            if is_inside || seen_from[axis] * sign > half[axis] {
                let quarter =
                    |(a, b): (f32, f32)| (middle + out * sign + u * a + v * b, [u * 0.5, v * 0.5]);
                cells.extend([(0.5, 0.5), (0.5, -0.5), (-0.5, 0.5), (-0.5, -0.5)].map(quarter));
            }
        }
        let shown = proxy.geometry.silhouette(axes * seen_from.normalize_or(Vec3A::Y)).area;
        let longest = (MAX_CELL_SHARE * shown.sqrt()).max(MIN_CELL_SHARE * 2.0 * half.length());
        while let Some(cell @ (center, [u, v])) = cells.pop() {
            let (long, short) =
                if u.length_squared() > v.length_squared() { (u, v) } else { (v, u) };
            if !is_inside && center.length() - (u + v).length() > self.explosion.radius {
                continue;
            }
            if long.length() > longest.min(MAX_CELL_ANGLE * center.length().max(MIN_LENGTH)) {
                cells.extend([0.5, -0.5].map(|way| (center + long * way, [long * 0.5, short])));
            } else {
                total += self.impulse_through(cell, slot);
            }
        }
        total
    }

    /// The impulse that the rays through one cell give a proxy.
    fn impulse_through(&self, (center, [u, v]): Cell, slot: Slot<Proxy>) -> Twist {
        let (proxy, &Explosion { radius, impulse, .. }) =
            (&self.scene.proxies[slot], self.explosion);
        let (pose, area) = (proxy.pose_about(self.center), u.cross(v) * (4.0 / RAYS.0 as f32));
        let (mut sum, mut nearest) = (Twist::ZERO, None::<(f32, Vec3A)>);
        for ray in 0..RAYS.0 {
            let [a, b] =
                [ray, ray * RAYS.1 % RAYS.0].map(|it| (2 * it + 1) as f32 / RAYS.0 as f32 - 1.0);
            let target = center + u * a + v * b;
            let Some(direction) = target.try_normalize() else { continue };
            let Some(hit) =
                Probe::ray(Vec3::ZERO, direction.into()).test((&proxy.geometry, &pose), radius)
            else {
                continue;
            };
            let solid_angle = area.dot(direction).abs() / target.length_squared();
            let push = direction * (impulse * solid_angle * (1.0 - hit.distance / radius));
            sum += Twist::along(push, Vec3A::from(hit.point) - (proxy.center - self.center));
            let off_center = a * a + b * b;
            if nearest.is_none_or(|(least, _)| off_center < least) {
                nearest = Some((off_center, hit.point.into()));
            }
        }
        if nearest.is_some_and(|(_, point)| self.is_sheltered(point, slot)) {
            Twist::ZERO
        } else {
            sum
        }
    }

    /// Whether anything but its own proxy lies between the centre and `point`.
    fn is_sheltered(&self, point: Vec3A, own: Slot<Proxy>) -> bool {
        let Some(direction) = point.try_normalize() else { return false };
        let (ray, query) =
            (Probe::ray(Vec3::ZERO, direction.into()), SweptAabb::new(Aabb::default(), direction));
        // A mesh has no thickness, so one that the surface rests against may lie just behind it.
        let (distance, proxy) = (point.length(), &self.scene.proxies[own]);
        let mut limit =
            distance + (FLUSH * distance + CONTACT_MARGIN * proxy.size).min(0.5 * proxy.size);
        self.scene.broad_phase.query(
            TreeFilter::All,
            self.center,
            &query,
            &mut limit,
            |slot, limit| {
                let other = &self.scene.proxies[slot];
                let reach = match other.is_mesh() && other.body != proxy.body {
                    true => *limit,
                    false => distance - (FLUSH * distance).min(0.5 * other.size),
                };
                if slot != own
                    && other.is_solid()
                    && other.layers.memberships & self.explosion.blockers != 0
                    && !self.is_casing(slot)
                    && ray.test((&other.geometry, &other.pose_about(self.center)), reach).is_some()
                {
                    // A negative limit ends the search, and records the hit.
                    *limit = -1.0;
                }
            },
        );
        limit < 0.0
    }

    /// An impulse, scaled down so that no point of the body gains more than the greatest speed.
    fn capped(&self, impulse: Twist, body: &Body) -> Twist {
        let Twist { linear, angular } = body.inverse_mass().respond(impulse);
        let gain =
            linear.length() + body.travel_of_ends(angular).max(0.5 * body.size * angular.length());
        let most = self.explosion.max_speed.min(0.5 * MAX_SPEED * body.size.min(1.0));
        if gain > most { impulse * (most / gain) } else { impulse }
    }
}

/// The unit normal on the front of a mesh, at the triangle that a ray along −`normal` meets within
/// `reach` of the blast. `pose` is relative to the blast. The front is the side from which the
/// corners go anticlockwise, or the top of a heightfield.
fn front_of(geometry: &Geometry, pose: &Pose, normal: Vec3A, reach: f32) -> Option<Vec3A> {
    let Geometry::Mesh(mesh) = geometry else { return None };
    let (from, along) =
        (pose.inverse_transform_point(normal * reach), pose.rotation.conjugate() * -normal);
    let [a, b, c] = mesh.cast_ray(from, along, 2.0 * reach)?.0.corners();
    let front = (b - a).cross(c - a).try_normalize()?;
    Some(
        pose.rotation
            * if mesh.as_heightfield().is_some() { front * front.y.signum() } else { front },
    )
}
