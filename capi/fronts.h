/* The tables of stacks/gate/fronts_amd64.inc. Only the direct build for x86-64 has them. */
#pragma once
#include <stdint.h>

#include "../stacks/gate/layout.h"

extern struct front_link { uintptr_t front, op; } gate_fronts[GATE_FRONTS] __attribute__((weak, visibility("hidden")));
extern uint32_t gate_front_sizes[GATE_FRONTS] __attribute__((weak, visibility("hidden")));
extern uintptr_t gate_switch_code __attribute__((weak, visibility("hidden")));
