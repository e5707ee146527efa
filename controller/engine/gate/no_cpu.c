/* Built in place of a CPU's folder, on a host that has no gate. */
#include "engine/gate/cpu.h"

const struct cpu *cpu_of_host(void)
{
    return NULL;
}

const struct gate_cpu *gate_host_cpu(void)
{
    return NULL;
}
