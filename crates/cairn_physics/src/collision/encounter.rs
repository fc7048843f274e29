//! Where, within the coming step, two convex solids are examined.
//!
//! A contact is a plane that the solver keeps the second solid from crossing. For a slow pair the
//! plane that separates them now will do. A fast pair might cross that plane and still miss, or hit
//! somewhere else, so it is swept, and gets the plane of its impact or none at all.

use glam::Vec3A;

use super::geometry::{ContactPoint, ContactPoints, Query, Separation, Sweep};
use super::proxy::MAX_DEVIATION;
use super::{Prediction, Proxy};
use crate::math::{Placement, max, min};

/// A pair that moves by more than this share of its size in a step is fast. A slower ball that passes
/// an edge crosses its plane by at most the square of this.
const FAST: f32 = 0.05;

/// A sweep arrives within this share of the size.
const ARRIVAL: f32 = 0.002;

/// The most steps that are spent on showing that a turning pair misses.
const MAX_TURNING_STEPS: usize = 48;

/// How two proxies move against each other in the coming step.
pub(super) struct Encounter<'a> {
    pub proxies: [&'a Proxy; 2],
    prediction: Prediction,
    pub size: f32,
    /// Where the second proxy lies, and how far it goes, in the frame of the first.
    pub placement: Placement,
    pub path: Vec3A,
    /// The most that spin brings the surfaces nearer.
    swing: f32,
    /// The gap at which the two touch.
    pub skin: f32,
    /// The gap within which they get points even without moving along `path`.
    pub standing_range: f32,
}

/// Two solids at the moment at which they are examined.
#[derive(Clone, Copy)]
pub(super) struct Meeting<'a> {
    pub query: Query<'a>,
    pub separation: Separation,
    /// How far the second has come by then, and how far it has yet to go.
    pub shift: Vec3A,
    pub rest: Vec3A,
    /// If spin matters, the share of the step by which they have met.
    pub turning: Option<f32>,
}

impl Meeting<'_> {
    /// Whether the rest of the path stays clear of the solids' own plane, but would run into this other one.
    pub fn is_ghost(&self, other: &Separation) -> bool {
        let closing = |it: &Separation| max(0.0, -self.rest.dot(it.normal));
        self.separation.gap > closing(&self.separation)
            && closing(other) > max(0.0, other.gap) + ARRIVAL * self.query.size
    }
}

/// Contact points with one normal, in the frame of the first proxy.
#[derive(Clone, Debug)]
pub(super) struct Patch {
    pub normal: Vec3A,
    pub points: ContactPoints,
}

impl Patch {
    pub fn least_gap(&self) -> f32 {
        self.points.iter().fold(f32::MAX, |least, point| min(point.gap, least))
    }
}

/// How a pair that turns fares in a step.
enum Approach {
    Misses,
    MeetsAt(f32),
    Unknown,
}

impl<'a> Encounter<'a> {
    #[inline]
    pub fn new(proxies @ [a, b]: [&'a Proxy; 2], prediction: Prediction) -> Self {
        let (size, skin) = (min(a.size, b.size), a.skin + b.skin);
        let swing = a.swing(prediction) + b.swing(prediction);
        Self {
            proxies,
            prediction,
            size,
            placement: Placement::between(&a.pose, &b.pose),
            path: a.pose.rotation.conjugate()
                * (b.velocity.linear - a.velocity.linear)
                * prediction.dt,
            swing,
            skin,
            standing_range: prediction.margin(size) + swing + skin,
        }
    }

    /// The same for a pair with a mesh, whose cost grows with the range. What rides in a turning drum hardly moves
    /// against it, so the motion is taken in the turning frame of the first proxy if that leaves less to swing.
    pub fn with_mesh(proxies @ [a, b]: [&'a Proxy; 2], prediction: Prediction) -> Self {
        let mut encounter = Self::new(proxies, prediction);
        let carried = a.velocity.at(b.center - a.center);
        let (path, turn) = (
            (b.velocity.linear - carried) * prediction.dt,
            a.velocity.angular.length() * prediction.dt,
        );
        let bend = 0.5 * turn * (encounter.path.length() + path.length());
        let mut swing =
            b.velocity.angular.distance(a.velocity.angular) * prediction.dt * b.reach + bend;
        if swing < encounter.swing {
            encounter.path = a.pose.rotation.conjugate() * path;
        }
        swing = min(swing, encounter.swing);
        // Each triangle of one would be near each of the other. The guard has such a step taken in parts.
        if b.is_mesh() {
            swing = min(swing, MAX_DEVIATION * b.size);
        }
        Self {
            swing,
            standing_range: encounter.standing_range + swing - encounter.swing,
            ..encounter
        }
    }

    /// The same with the second proxy moved away by `retreat`, and a range that allows for that.
    pub fn drawn_back(&self, retreat: Vec3A) -> Self {
        let standing_range = self.standing_range + retreat.length();
        Self { placement: self.placement.shifted(retreat), standing_range, ..*self }
    }

    /// The gap beyond which nothing can touch in this step.
    #[inline]
    pub fn range(&self) -> f32 {
        self.standing_range + self.path.length()
    }

    /// The most that the surfaces move against each other.
    #[inline]
    pub fn motion(&self) -> f32 {
        self.path.length() + self.swing
    }

    /// Where to examine two solids that are `now` apart, or nothing if they pass each other by.
    ///
    /// The solids lie at `frames` in their proxies, and `path` is in the frame of the first solid.
    #[inline]
    pub fn meet<'q>(
        &self,
        query: Query<'q>,
        now: Separation,
        path: Vec3A,
        frames: [&Placement; 2],
    ) -> Option<Meeting<'q>> {
        let here =
            Meeting { query, separation: now, shift: Vec3A::ZERO, rest: path, turning: None };
        let (room, closing) = (now.gap - self.skin, -now.normal.dot(path));
        let (tolerance, fast) = (ARRIVAL * self.size, FAST * self.size);
        // Whatever would get a plane only because of its path is swept until it has reached that.
        let ahead = if room > self.standing_range { self.standing_range } else { 0.0 };
        let threatened =
            room < closing + ahead || (room < closing + self.swing && self.swing > fast);
        if !self.prediction.swept || room <= tolerance || !threatened || self.motion() <= fast {
            return Some(here);
        }
        let duration = 1.0 + ahead / max(closing, self.standing_range);
        let impact = query.sweep(now, Sweep { path, duration, target: self.skin, tolerance });
        let spin_matters = self.swing > if impact.is_ok() { fast } else { tolerance };
        // That would take long over the triangles of a mesh that turns, so those keep the planes that they have now.
        let [a, b] = self.proxies;
        let follows_spin =
            spin_matters && !b.is_mesh() && !(a.is_mesh() && a.spin > b.spin && a.is_barrier_to(b));
        let skims = impact.is_err_and(|(_, pass)| pass.gap - self.skin < self.prediction.envelope);
        let turning = match follows_spin.then(|| self.approach_while_turning(query, now, frames)) {
            // The path leaves gravity out, so what it skims may yet have to bear the solid.
            Some(Approach::Misses) if !skims => return None,
            Some(Approach::MeetsAt(time)) => Some(time),
            _ => None,
        };
        let after = |(time, separation): (f32, Separation)| {
            let shift = path * time;
            Meeting { query: query.moved(shift), separation, shift, rest: path - shift, turning }
        };
        match impact {
            Ok(impact) => Some(after(impact)),
            Err(pass) if skims && turning.is_none() => Some(after(pass)),
            Err(_) => spin_matters.then_some(Meeting { turning, ..here }),
        }
    }

    /// Conservative advancement: no gap closes faster than the path and the swing together.
    fn approach_while_turning(
        &self,
        query: Query,
        mut separation: Separation,
        frames: [&Placement; 2],
    ) -> Approach {
        let [a, b] = self.proxies;
        let path = (b.velocity.linear - a.velocity.linear) * self.prediction.dt;
        let swing = (a.spin + b.spin) * self.prediction.dt;
        let mut time = 0.0;
        for step in 0..MAX_TURNING_STEPS {
            let [first, second] = [a, b].map(|proxy| proxy.pose_after(time * self.prediction.dt));
            if step > 0 {
                let placement = frames[0].sees(&(Placement::between(&first, &second) * *frames[1]));
                separation = Query { placement, ..query }.separation(separation.normal);
            }
            let room = separation.gap - self.skin;
            let closing =
                swing - (first.rotation * (frames[0].rotation * separation.normal)).dot(path);
            if room <= ARRIVAL * self.size {
                return Approach::MeetsAt(time);
            }
            if closing * (1.0 - time) < room {
                return Approach::Misses;
            }
            time += room / closing;
        }
        Approach::Unknown
    }

    /// The meeting of two whole proxies as they lie after turning for this share of the step.
    pub fn meet_after<'q>(&self, time: f32, meeting: &Meeting<'q>) -> Meeting<'q> {
        let [first, second] = self.proxies.map(|proxy| proxy.pose_after(time * self.prediction.dt));
        let query = Query { placement: Placement::between(&first, &second), ..meeting.query };
        let back = first.rotation.conjugate() * self.proxies[0].pose.rotation;
        let (separation, rest) =
            (query.separation(meeting.separation.normal), back * self.path * (1.0 - time));
        Meeting { query, separation, shift: Vec3A::ZERO, rest, turning: Some(time) }
    }

    /// Takes the patch of such a meeting to the start of the step. It keeps the normal and the arms that it will
    /// have, and its gaps close by then. Returns how far the second proxy comes until then, for the arms of the first.
    pub fn rewind_turning(&self, time: f32, patch: &mut Patch) -> Vec3A {
        let ([a, b], seconds) = (self.proxies, time * self.prediction.dt);
        let (later, back) = (a.pose_after(seconds), a.pose.rotation.conjugate());
        let centers = [a, b].map(|proxy| proxy.center + proxy.velocity.linear * seconds);
        let (normal, before) = (later.rotation * patch.normal, patch.least_gap());
        for point in &mut patch.points {
            let arms =
                centers.map(|center| later.position - center + later.rotation * point.position);
            let closing = (a.velocity.at(arms[0]) - b.velocity.at(arms[1])).dot(normal);
            point.position = back * (b.center - a.pose.position + arms[1]);
            point.gap += max(0.0, closing) * seconds - self.skin;
        }
        patch.normal = back * normal;
        self.path * time + patch.normal * (patch.least_gap() + self.skin - before)
    }

    /// The largest gap at a meeting that may still close.
    #[inline]
    pub fn reach(&self, meeting: &Meeting) -> f32 {
        self.standing_range + max(0.0, -meeting.rest.dot(meeting.separation.normal))
    }

    /// A point of a meeting as it is at the start of the step.
    #[inline]
    pub fn rewind(&self, meeting: &Meeting, point: ContactPoint) -> ContactPoint {
        let closed = max(0.0, -meeting.shift.dot(meeting.separation.normal));
        ContactPoint {
            position: point.position - meeting.shift,
            gap: point.gap + closed - self.skin,
        }
    }
}
