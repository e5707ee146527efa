# The gate: the folder of the CPU that $(CC) builds for, and the blob that runs inside the target.

GATE := controller/engine/gate
GATE_CPUS := x86_64
GATE_CPU := $(filter $(GATE_CPUS),$(firstword $(subst -, ,$(shell $(CC) $(CFLAGS) -dumpmachine))))
OBJCOPY ?= objcopy

SOURCES := $(filter-out $(GATE)/blob/% $(patsubst %,$(GATE)/%/%,$(filter-out $(GATE_CPU),$(GATE_CPUS))), \
    $(SOURCES))

ifneq ($(GATE_CPU),)
SOURCES := $(filter-out $(GATE)/no_cpu.c,$(SOURCES))
EXTRA_OBJECTS := $(OUT)/obj/blob.o
LIBRARIES += -lZydis

# Never CFLAGS: hardening, sanitizers and vector code would all need the C library or its state.
BLOB_FLAGS := -std=c11 -Icontroller $(WARNINGS) -O2 -ffreestanding -nostdlib -fPIE -fno-builtin \
    -fno-stack-protector -fno-stack-clash-protection -fno-asynchronous-unwind-tables \
    -fno-jump-tables -fcf-protection=none -U_FORTIFY_SOURCE
BLOB_FLAGS_x86_64 := -mgeneral-regs-only -ffixed-rbx
BLOB_SOURCES := $(GATE)/$(GATE_CPU)/entry.S $(wildcard $(GATE)/blob/*.c)
BLOB_CC ?= gcc

$(OUT)/obj/blob.bin: $(BLOB_SOURCES) $(GATE)/gate.mk $(GATE)/blob/blob.ld \
    $(wildcard $(GATE)/blob/*.h $(GATE)/*.h $(GATE)/*/machine.h controller/engine/*.h)
	@mkdir -p $(@D)
	$(BLOB_CC) $(BLOB_FLAGS) $(BLOB_FLAGS_$(GATE_CPU)) -static -no-pie -Wl,--build-id=none,-e,0 \
	    -T $(GATE)/blob/blob.ld -o $(@:.bin=.elf) $(BLOB_SOURCES)
	$(OBJCOPY) -O binary -j .blob $(@:.bin=.elf) $@

$(OUT)/obj/blob.o: $(GATE)/$(GATE_CPU)/embed.S $(OUT)/obj/blob.bin
	$(CC) -DBLOB='"$(OUT)/obj/blob.bin"' -c -o $@ $<
endif
