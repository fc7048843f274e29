//! Finds the buoyancy, added mass and drag of the parts of a body that are in water. The
//! environment stage calls `immerse` for each awake body near a field. It reads the scene, and
//! writes only each part's `wet_share`.
//!
//! A *part* is one convex solid or mesh. *Heave* is motion along the surface's normal, and *tilt*
//! is pitch and roll. The *waterplane* is the cut that the surface makes through a part. Vectors
//! are in world axes unless stated, `g` is the strength of gravity, and `dt` is the step in
//! seconds.
//!
//! Mass is added for two reasons. Some water really moves with the body, which gives `mass_factor`.
//! And a load of damping c and stiffness k that is constant for a step is stable only at a mass of
//! c·dt + k·dt², which gives `added_mass`. Its *calm* part does not depend on the body's speed.

use glam::{Vec3A, Vec3Swizzles};
use smallvec::SmallVec;

use super::FluidLoad;
use super::parts::{Part, Parts};
use crate::BodyKind;
use crate::body::{AddedMass, Body};
use crate::collision::Proxy;
use crate::field::{FieldDesc, Surface, Water};
use crate::math::{MinMax, Twist, trace};
use crate::scene::Scene;
use crate::shape::{Geometry, Mesh, Plane};

/// The share of the displaced water that moves with a body. It is exact for a ball.
const ADDED_MASS: f32 = 0.5;

/// The damping of heave by the waves that it makes, in units of √(stiffness · displaced mass). It
/// gives a damping ratio of about a fifth.
const RADIATION_DAMPING: f32 = 0.5;

/// The waterplane is measured in a slice of at least this share of half a part's height.
const MIN_SLICE: f32 = 1e-3;

/// What water does to a body.
pub(super) struct Immersion {
    /// The load of buoyancy and drag, and the added mass that keeps it stable.
    pub fluid: FluidLoad,
    /// The factor by which the water that moves with the body adds to its mass and inertia.
    pub mass_factor: f32,
    /// The factors on the body's inertia in heave and in tilt, from `mass_factor` and the calm
    /// mass.
    pub calm_factors: [f32; 2],
    /// The change of velocity by [`slamming`].
    pub slam: Twist,
    /// Whether the surface cuts the body.
    pub is_afloat: bool,
    /// Whether waves can reach a part, so that the body must stay awake.
    pub is_near_waves: bool,
}

/// One part in water.
struct WetPart<'a> {
    /// The index among the body's parts.
    index: usize,
    water: &'a Water,
    /// The velocity of the water there.
    flow: Vec3A,
    /// The unit normal of the water's level.
    up: Vec3A,
    /// The displaced mass, in kilograms.
    displacement: f32,
    /// From the body's centre of mass to the centre of buoyancy.
    arm: Vec3A,
    /// The area of the waterplane, in m².
    waterplane: f32,
}

/// What the waters among `fields` do to a body under this `gravity`. It sets each part's `wet_share`.
pub(super) fn immerse(
    scene: &Scene,
    parts: &mut Parts,
    fields: &[&FieldDesc],
    gravity: Vec3A,
) -> Immersion {
    let (body, g, time, dt) = (parts.body, gravity.length(), scene.time, scene.prediction.dt);
    let (mut wet, mut is_near_waves) = (SmallVec::<[WetPart; 2]>::new(), false);
    let proxies = parts.all.iter().map(|part| part.proxy);
    let own_hulls: SmallVec<[_; 2]> = proxies.filter(|it| open_hull(it).is_some()).collect();
    for (index, part) in parts.all.iter_mut().enumerate() {
        let acting =
            fields.iter().copied().filter(|it| it.layers.interacts_with(part.proxy.layers));
        let Some(surface) = Surface::deepest(acting, body.center + part.arm) else { continue };
        let (waves, reach) = (
            surface.water.max_height(),
            part.axes.mul_transpose_vec3a(surface.up).abs().dot(part.half),
        );
        // A part that the water could reach within the step stays dry if it is inside a boat.
        if surface.depth > -(reach + waves + g * dt * dt)
            && is_aboard(scene, part, &own_hulls, &surface)
        {
            continue;
        }
        let has_waves = waves > 0.0 && surface.depth.abs() < reach + waves;
        is_near_waves |= has_waves;
        let travel = body.velocity.at(part.arm) * dt;
        let waterline = Waterline::new(&surface, part, has_waves.then_some(time), travel, dt);
        wet.extend(WetPart::new(index, part, &surface, &waterline, g * dt * dt));
    }

    let displacement: f32 = wet.iter().map(|it| it.displacement).sum();
    let mass_factor = 1.0 + ADDED_MASS * displacement / body.own_inertia().mass;
    let (mut fluid, mut calm_factors, mut slam) = (FluidLoad::NONE, [1.0; 2], Twist::ZERO);
    if let Some(first) = wet.first() {
        wet.iter().for_each(|it| fluid.added_mass += it.calm_mass(parts, g, dt));
        (fluid.added_mass, calm_factors) = shortfall(body, mass_factor, fluid.added_mass, first.up);
        slam = slamming(body, first, calm_factors);
        let (velocity, exposure) =
            (body.velocity + slam, parts.exposure(first.flow - body.velocity.linear));
        for part in &wet {
            let drag = part.drag(parts, velocity, exposure, g, dt);
            fluid.load += Twist::along(-gravity * part.displacement, part.arm) + drag.load;
            fluid.added_mass += drag.added_mass;
            fluid.is_still &= drag.is_still;
        }
    }
    let is_afloat = wet.iter().any(|it| it.waterplane > 0.0);
    Immersion { fluid, mass_factor, calm_factors, slam, is_afloat, is_near_waves }
}

/// The mass that a body still lacks of the `needed` mass, once its own is multiplied by `factor`.
/// Also returns the factors on its inertia in heave and in tilt when it has both.
fn shortfall(body: &Body, factor: f32, needed: AddedMass, up: Vec3A) -> (AddedMass, [f32; 2]) {
    let own = body.own_inertia();
    let linear = (needed.linear - own.mass * factor).at_least(Vec3A::ZERO);
    // The trace bounds the greatest ratio of the needed moment to the present one.
    let ratio = trace(own.inverse_mass(body.pose.rotation, &body.desc).angular() * needed.angular);
    let angular = needed.angular * (1.0 - factor / ratio.max(factor));
    let added = [linear.dot(up * up) / own.mass, trace(angular) / trace(own.tensor)];
    (AddedMass { linear, angular }, added.map(|it| factor + it))
}

/// The mesh of a proxy that could be the hull of a boat.
fn open_hull(proxy: &Proxy) -> Option<&Mesh> {
    let Geometry::Mesh(mesh) = &proxy.geometry else { return None };
    (!mesh.is_closed() && proxy.kind != BodyKind::Static && proxy.is_solid()).then_some(mesh)
}

/// Whether a part is over the bottom of an open hull whose rim is above water, and so is dry.
fn is_aboard(scene: &Scene, part: &Part, own_hulls: &[&Proxy], surface: &Surface) -> bool {
    let others = scene.pairs.of(part.slot).iter().map(|it| &scene.proxies[it.proxy]);
    // The two skins of one hull would each be aboard the other.
    let own_hulls = if open_hull(part.proxy).is_some() { &[] } else { own_hulls };
    others.chain(own_hulls.iter().copied()).any(|hull| {
        let Some(mesh) = open_hull(hull) else { return false };
        let pose = hull.pose_about(part.proxy.center);
        let (center, up) =
            (pose.inverse_transform_point(part.arm), pose.rotation.conjugate() * surface.up);
        (mesh.support(up) - center).dot(up) > surface.depth
            && mesh.cast_ray(center, -up, f32::MAX).is_some()
    })
}

/// The change of a body's heave, pitch and roll as it shares their momentum with the water that has
/// joined it since the last step (von Kármán, 1929). Water that leaves takes its own momentum
/// along. `factors` are this step's `calm_factors`.
fn slamming(body: &Body, &WetPart { up, flow, .. }: &WetPart, factors: [f32; 2]) -> Twist {
    let before = body.environment().map_or([1.0; 2], |it| it.calm_factors);
    let [heave, tilt] = [0, 1].map(|it| (before[it] / factors[it] - 1.0).min(0.0));
    let Twist { linear, angular } = body.velocity;
    Twist::new(
        (linear - flow).project_onto_normalized(up) * heave,
        angular.reject_from_normalized(up) * tilt,
    )
}

/// The water's surface at one part.
struct Waterline {
    /// The surface, in the part's frame.
    plane: Plane,
    /// The distance from the centre of the part's box up to `plane`, in metres.
    depth: f32,
    /// The speed at which waves rise under the moving part, in m/s.
    rise: f32,
}

impl Waterline {
    /// Fits a plane to the water at a part, with the waves at `time`, or flat if that is `None`.
    /// The part is about to move by `travel` in `dt` seconds.
    fn new(surface: &Surface, part: &Part, time: Option<f64>, travel: Vec3A, dt: f32) -> Self {
        let sides = [0, 1, 2].map(|axis| part.axes.col(axis) * part.half[axis]);
        let (normal, height, rise) = time.map_or((surface.up, 0.0, 0.0), |time| {
            let (normal, height) = surface.fit_waves(sides, time);
            let (_, later) = surface.fit_waves(sides, time + f64::from(dt));
            let slope =
                -travel.reject_from_normalized(surface.up).dot(normal) / normal.dot(surface.up);
            (normal, height, (later - height + slope) / dt)
        });
        let offset = normal.dot(part.arm - part.proxy.arm + surface.up * (surface.depth + height));
        let plane = Plane { normal: part.axes.mul_transpose_vec3a(normal), offset };
        Self { plane, depth: normal.dot(surface.up) * (surface.depth + height), rise }
    }
}

impl<'a> WetPart<'a> {
    /// The part in the water, unless it is more than `fall` metres above it. The waterplane is the
    /// mean over that height, so a body feels the stiffness that it may meet within the step. The
    /// mean ends at the top of the part, and a part that is about to surface looks down as well.
    fn new(
        index: usize,
        part: &mut Part,
        surface: &Surface<'a>,
        waterline: &Waterline,
        fall: f32,
    ) -> Option<Self> {
        let (geometry, &Waterline { plane, depth, .. }) = (&part.proxy.geometry, waterline);
        let reach = plane.normal.abs().dot(part.half);
        let slice_within = |height: f32| fall.min(height).max(MIN_SLICE * reach);
        let slice = slice_within(reach - depth);
        let raised = |by: f32| geometry.immersed(Plane { offset: plane.offset + by, ..plane });
        let deeper = Some(raised(slice)).filter(|it| it.volume > 0.0)?;
        let now = raised(0.0);
        part.wet_share = (now.volume / geometry.volume().max(now.volume)).max(0.0);
        let center = if now.volume > 0.0 { now.center() } else { deeper.center() };
        let mut waterplane = (deeper.volume - now.volume).max(0.0) / slice;
        if (reach - depth).abs() < fall && now.volume > 0.0 {
            let slice = slice_within(reach + depth);
            waterplane = waterplane.max((now.volume - raised(-slice).volume) / slice);
        }
        let Surface { field, water, up, .. } = *surface;
        Some(Self {
            index,
            water,
            flow: field.pose.rotation * Vec3A::from(water.current) + up * waterline.rise,
            up,
            displacement: water.density * now.volume,
            arm: part.proxy.arm + part.axes * center,
            waterplane,
        })
    }

    /// The stiffness of the buoyancy in N/m, and the damping of slow heave in N·s/m. The damping
    /// includes that of implicit Euler.
    fn heave_spring(&self, g: f32, dt: f32) -> (f32, f32) {
        let stiffness = self.water.density * g * self.waterplane;
        (stiffness, RADIATION_DAMPING * (stiffness * self.displacement).sqrt() + stiffness * dt)
    }

    /// A `mass` that is spread over the waterplane, and resists only heave and tilt.
    fn spread(&self, part: &Part, mass: f32) -> AddedMass {
        let mut sum = AddedMass::along(self.up, self.arm, mass, part.half.length());
        for axis in 0..3 {
            let level = part.axes.col(axis).reject_from_normalized(self.up);
            sum += AddedMass::about(level, mass * part.squared_radii()[axis]);
        }
        sum
    }

    /// The calm mass, c·dt + k·dt² for the stiffness k and the damping c of slow heave.
    fn calm_mass(&self, parts: &Parts, g: f32, dt: f32) -> AddedMass {
        let (stiffness, damping) = self.heave_spring(g, dt);
        self.spread(&parts.all[self.index], (stiffness * dt + damping) * dt)
    }

    /// The drag at this `velocity` of the body. `exposure` is the share of the part's area that
    /// other parts do not shelter. A quadratic drag is written c·v, where c grows with the speed v.
    /// With c·dt more mass, one step of that force slows a body exactly as the drag would.
    fn drag(&self, parts: &Parts, velocity: Twist, exposure: f32, g: f32, dt: f32) -> FluidLoad {
        let (part, water, up) = (&parts.all[self.index], self.water, self.up);
        let (flow, pressure) =
            (self.flow - velocity.at(self.arm), 0.5 * water.density * water.drag);
        let [local_flow, spin, tilt] =
            [flow, velocity.angular, velocity.angular.reject_from_normalized(up)]
                .map(|it| part.axes.mul_transpose_vec3a(it));

        // Each axis has its own area, so a slender hull slips forwards more easily than sideways.
        let areas = Vec3A::from(Vec3A::AXES.map(|axis| part.proxy.geometry.silhouette(axis).area))
            * (part.wet_share * exposure);
        let sliding = areas * (pressure * flow.length());
        // A plate of the area A that spins at ω about its middle line, h from its edges, meets the
        // torque ½·ρ·C·A·h³·ω²/4, for the water's density ρ and drag coefficient C.
        let cubes = part.half * part.half * part.half;
        let spinning = (areas.yzx() * cubes.zxy() + areas.zxy() * cubes.yzx())
            * spin.abs()
            * (0.25 * pressure);
        // `splashing` is the quadratic drag of heave through the surface, as a coefficient in
        // N·s/m.
        let splashing = pressure * self.waterplane * (1.0 - part.wet_share) * flow.dot(up).abs();
        let (viscous, heaving) =
            (water.damping * self.displacement, self.heave_spring(g, dt).1 + splashing);

        let force =
            part.axes * (sliding * local_flow) + flow * viscous + up * (flow.dot(up) * heaving);
        let torque = spinning * spin + part.squared_radii() * (spin * viscous + tilt * heaving);
        let moments = (spinning + part.squared_radii() * viscous) * dt;
        let mut added_mass = part.added_mass((sliding + viscous) * dt, self.arm, moments);
        added_mass += self.spread(part, splashing * dt);
        FluidLoad {
            load: Twist::along(force, self.arm) - Twist::about(part.axes * torque),
            added_mass,
            is_still: self.flow == Vec3A::ZERO,
        }
    }
}
