# Built only where there is a compiler for PowerPC.

POWERPC_CC ?= powerpc-linux-gnu-gcc

ifneq ($(shell command -v $(POWERPC_CC)),)
POWERPC_OUT := $(BUILD)/examples/powerpc-plugin
POWERPC_COMPILE = $(POWERPC_CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -g -fno-optimize-sibling-calls

examples: $(POWERPC_OUT)/controller $(POWERPC_OUT)/sensors.so

$(POWERPC_OUT)/controller: examples/powerpc-plugin/controller.c
	@mkdir -p $(@D)
	$(POWERPC_COMPILE) -o $@ $< -ldl

$(POWERPC_OUT)/sensors.so: examples/powerpc-plugin/sensors.c
	@mkdir -p $(@D)
	$(POWERPC_COMPILE) -fPIC -shared -o $@ $<
endif
