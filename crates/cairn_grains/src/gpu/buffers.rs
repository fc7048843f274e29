//! The buffers that the kernels work on.

use bytemuck::Pod;
use cairn_physics::Error;
use wgpu::{Buffer, BufferUsages};

use super::records::*;
use super::{Gpu, Outbox};
use crate::Grain;

/// The threads in a workgroup of every kernel.
pub(super) const WORKGROUP: u32 = 64;

/// The cells in a run, and the runs in a group, as in `sort.wgsl`.
pub(super) const RUN: u32 = 16;
const GROUP: u32 = 256;

/// The records of contacts for each grain. A close packing lists 12 or 13 neighbours, and a grain's
/// walls take at most 12 records.
const CONTACTS_PER_GRAIN: u64 = 16;

/// The most storage buffers that a kernel binds.
const STORAGE_BUFFERS: u32 = 8;

/// The variables of `types.wgsl`, in the order of their bindings.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Binding {
    Params,
    Counters,
    Balls,
    NextBalls,
    States,
    NextStates,
    Contacts,
    OldContacts,
    Sites,
    Cells,
    CellSums,
    Places,
    Order,
    Spawns,
    Zones,
    Nodes,
    Colliders,
    Motions,
    Proxies,
    Grains,
}

/// Which buffers of the pairs that take turns are the current ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Parity {
    /// The balls change places in every substep and every sort.
    pub balls: bool,
    /// The states and the contacts change places in every sort.
    pub states: bool,
}

pub(crate) struct Buffers {
    /// By [`Binding`], at the default [`Parity`].
    all: Vec<Buffer>,
    pub outbox: Outbox,
    pub(super) parity: Parity,
    pub(super) cell_count: u32,
    /// Whether a buffer has been replaced since the kernels were bound.
    pub(super) are_unbound: bool,
}

impl Buffers {
    pub fn new(gpu: &Gpu, capacity: u32) -> Result<Self, Error> {
        let limits = gpu.device.limits();
        if limits.max_storage_buffers_per_shader_stage < STORAGE_BUFFERS {
            let expected =
                format_args!("one whose compute shaders have {STORAGE_BUFFERS} storage buffers");
            return Err(Error::invalid("the GPU adapter", gpu.name(), expected));
        }
        let most = (max_bytes(gpu) / (CONTACTS_PER_GRAIN * CONTACT_SIZE * u64::from(WORKGROUP)))
            .min(limits.max_compute_workgroups_per_dimension.into())
            * u64::from(WORKGROUP);
        if u64::from(capacity) > most {
            let expected = format_args!("at most {most} on {}", gpu.name());
            return Err(Error::invalid("grain capacity", capacity, expected));
        }
        let slots = u64::from(capacity.next_multiple_of(WORKGROUP));
        let cell_count = capacity.next_power_of_two().max(RUN * GROUP);
        let (runs, contacts) = (u64::from(cell_count / RUN), slots * CONTACTS_PER_GRAIN);
        use Binding as B;
        let sizes = [
            (B::Params, size_of::<Params>() as u64),
            (B::Counters, size_of::<Counters>() as u64),
            (B::Balls, slots * BALL_SIZE),
            (B::NextBalls, slots * BALL_SIZE),
            (B::States, slots * STATE_SIZE),
            (B::NextStates, slots * STATE_SIZE),
            (B::Contacts, contacts * CONTACT_SIZE),
            (B::OldContacts, contacts * CONTACT_SIZE),
            (B::Sites, slots * SITE_SIZE),
            (B::Cells, u64::from(cell_count + 1) * CELL_SIZE),
            (B::CellSums, 4 * (runs + runs / u64::from(GROUP))),
            (B::Places, 8 * slots),
            (B::Order, 4 * slots),
            (B::Spawns, size_of::<Grain>() as u64),
            (B::Zones, size_of::<Zone>() as u64),
            (B::Nodes, size_of::<Node>() as u64),
            (B::Colliders, size_of::<Collider>() as u64),
            (B::Motions, size_of::<Motion>() as u64),
            (B::Proxies, size_of::<Proxy>() as u64),
            (B::Grains, slots * size_of::<Grain>() as u64),
        ];
        let all = sizes.map(|(binding, size)| create(gpu, binding, size)).into();
        Ok(Self {
            all,
            outbox: Outbox::default(),
            parity: Parity::default(),
            cell_count,
            are_unbound: true,
        })
    }

    pub fn get(&self, binding: Binding) -> &Buffer {
        self.at_parity(binding, self.parity)
    }

    pub(super) fn at_parity(&self, binding: Binding, parity: Parity) -> &Buffer {
        use Binding::*;
        let is_swapped = match binding {
            Balls | NextBalls => parity.balls,
            States | NextStates | Contacts | OldContacts => parity.states,
            _ => false,
        };
        &self.all[binding as usize ^ usize::from(is_swapped)]
    }

    /// Makes room for `count` records, and keeps those that are there.
    pub fn reserve<T>(&mut self, gpu: &Gpu, binding: Binding, count: usize) -> Result<(), Error> {
        let (old, size) = (self.get(binding), (count * size_of::<T>()) as u64);
        if size > max_bytes(gpu) {
            let value = format_args!("{size} bytes of {binding:?}");
            let expected = format_args!("at most {} bytes on {}", max_bytes(gpu), gpu.name());
            return Err(Error::invalid("the scene around the grains", value, expected));
        }
        if size > old.size() {
            let new = create(gpu, binding, (2 * size).min(max_bytes(gpu)));
            let mut encoder = gpu.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(old, 0, &new, 0, old.size());
            self.outbox.submit(encoder);
            (self.all[binding as usize], self.are_unbound) = (new, true);
        }
        Ok(())
    }

    /// Writes records from the index `first` on, to a buffer that does not take turns.
    pub fn write<T: Pod>(
        &mut self,
        gpu: &Gpu,
        binding: Binding,
        first: usize,
        records: &[T],
    ) -> Result<(), Error> {
        self.reserve::<T>(gpu, binding, first + records.len())?;
        let buffer = &self.all[binding as usize];
        self.outbox.write(buffer, first * size_of::<T>(), bytemuck::cast_slice(records));
        Ok(())
    }
}

/// The size of the largest buffer that a kernel can bind.
fn max_bytes(gpu: &Gpu) -> u64 {
    let limits = gpu.device.limits();
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) & !15
}

fn create(gpu: &Gpu, binding: Binding, size: u64) -> Buffer {
    let usage = match binding {
        Binding::Params => BufferUsages::UNIFORM,
        _ => BufferUsages::STORAGE | BufferUsages::COPY_SRC,
    };
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some(&format!("grains: {binding:?}")),
        size,
        usage: usage | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}
