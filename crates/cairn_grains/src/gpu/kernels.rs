//! The compute pipelines, and the order in which a step runs them.

use wgpu::{BindGroup, ComputePass, ComputePipeline};

use super::buffers::{Parity, RUN, WORKGROUP};
use super::{Binding, Buffers, Gpu};
use crate::pace::SUBSTEPS_PER_SEARCH;

const SOURCE: &str = concat!(
    include_str!("../shaders/types.wgsl"),
    include_str!("../shaders/math.wgsl"),
    include_str!("../shaders/sort.wgsl"),
    include_str!("../shaders/pairs.wgsl"),
    include_str!("../shaders/shapes.wgsl"),
    include_str!("../shaders/proxies.wgsl"),
    include_str!("../shaders/walls.wgsl"),
    include_str!("../shaders/contact.wgsl"),
    include_str!("../shaders/solve.wgsl"),
    include_str!("../shaders/exchange.wgsl"),
);

/// Declares each kernel, by the name of its entry point, with the variables that it uses.
macro_rules! kernels {
    ($($name:ident: $($binding:ident)*,)*) => {
        pub(crate) struct Kernels {
            $($name: Kernel,)*
        }

        impl Kernels {
            pub fn new(gpu: &Gpu) -> Self {
                let module = gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: Some("grains"),
                    source: wgpu::ShaderSource::Wgsl(SOURCE.into()),
                });
                Self { $($name: Kernel::new(gpu, &module, stringify!($name), &[$(Binding::$binding),*]),)* }
            }

            /// Binds the kernels anew, if a buffer has been replaced.
            pub fn bind(&mut self, gpu: &Gpu, buffers: &mut Buffers) {
                if std::mem::take(&mut buffers.are_unbound) {
                    $(self.$name.bind(gpu, buffers);)*
                }
            }
        }
    };
}

kernels! {
    spawn: Params Counters Balls States Spawns,
    count_spawns: Params Counters,
    count_cells: Params Counters Balls States Cells Places Zones,
    sum_cells: Cells CellSums,
    start_cells: Counters Cells CellSums,
    list_cells: Cells CellSums Places Order,
    reorder: Params Balls NextBalls States NextStates Sites Cells Places Order,
    admit: Params Counters Balls States Sites Cells,
    find_walls: Params Counters Balls States Contacts OldContacts Nodes Colliders Proxies,
    dismiss: Counters Balls States Sites,
    find_pairs: Params Counters States Contacts OldContacts Sites Cells Places,
    solve: Params Counters Balls NextBalls States Contacts Colliders Proxies,
    place_proxies: Params Motions Proxies,
    forget_walls: Params Proxies,
    advance_proxies: Params Motions Proxies,
    measure: Params Counters Balls States Contacts Zones,
    publish: Params Counters Balls States Grains,
}

/// The sizes of a step.
pub(crate) struct Work {
    /// At least as many as the grains. Only the GPU knows their number.
    pub slots: u32,
    pub spawns: u32,
    pub proxies: u32,
    pub searches: u32,
}

impl Kernels {
    pub fn encode_step(&self, pass: &mut ComputePass, buffers: &mut Buffers, work: &Work) {
        let (slots, runs) = (work.slots.max(1), buffers.cell_count / RUN);
        // The first proxy is that of the static colliders.
        let moving = if work.proxies > 1 { work.proxies } else { 0 };
        let parity = &mut buffers.parity;
        let mut run =
            |kernel: &Kernel, threads, parity: &Parity| kernel.run(pass, threads, *parity);

        run(&self.spawn, work.spawns, parity);
        run(&self.count_spawns, work.spawns.min(1), parity);
        run(&self.place_proxies, work.proxies, parity);
        for search in 0..work.searches {
            run(&self.count_cells, slots, parity);
            run(&self.sum_cells, runs, parity);
            run(&self.start_cells, runs, parity);
            run(&self.list_cells, slots, parity);
            run(&self.reorder, slots, parity);
            *parity = Parity { balls: !parity.balls, states: !parity.states };

            let with_new = if search == 0 && work.spawns > 0 { slots } else { 0 };
            run(&self.admit, with_new, parity);
            run(&self.forget_walls, moving, parity);
            run(&self.find_walls, slots, parity);
            run(&self.dismiss, with_new, parity);
            run(&self.find_pairs, slots, parity);
            for _ in 0..SUBSTEPS_PER_SEARCH {
                run(&self.solve, slots, parity);
                run(&self.advance_proxies, moving, parity);
                parity.balls = !parity.balls;
            }
        }
        run(&self.measure, slots, parity);
    }

    /// Writes the first `slots` places of [`Binding::Grains`].
    pub fn encode_publish(&self, pass: &mut ComputePass, buffers: &Buffers, slots: u32) {
        self.publish.run(pass, slots, buffers.parity);
    }
}

struct Kernel {
    pipeline: ComputePipeline,
    bindings: &'static [Binding],
    /// One for each [`Parity`].
    groups: Vec<BindGroup>,
}

impl Kernel {
    fn new(
        gpu: &Gpu,
        module: &wgpu::ShaderModule,
        name: &str,
        bindings: &'static [Binding],
    ) -> Self {
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module,
            entry_point: Some(name),
            compilation_options: Default::default(),
            cache: None,
        });
        Self { pipeline, bindings, groups: Vec::new() }
    }

    fn bind(&mut self, gpu: &Gpu, buffers: &Buffers) {
        let layout = self.pipeline.get_bind_group_layout(0);
        let group = |index: usize| {
            let parity = Parity { balls: index & 1 != 0, states: index & 2 != 0 };
            let entry = |&binding: &Binding| wgpu::BindGroupEntry {
                binding: binding as u32,
                resource: buffers.at_parity(binding, parity).as_entire_binding(),
            };
            let entries: Vec<_> = self.bindings.iter().map(entry).collect();
            let descriptor =
                wgpu::BindGroupDescriptor { label: None, layout: &layout, entries: &entries };
            gpu.device.create_bind_group(&descriptor)
        };
        self.groups = (0..4).map(group).collect();
    }

    fn run(&self, pass: &mut ComputePass, threads: u32, Parity { balls, states }: Parity) {
        if threads > 0 {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(0, &self.groups[usize::from(balls) + 2 * usize::from(states)], &[]);
            pass.dispatch_workgroups(threads.div_ceil(WORKGROUP), 1, 1);
        }
    }
}
