# Built only where Mono's compiler is installed.

ifneq ($(shell command -v mcs),)
examples: $(BUILD)/examples/mono-rule-leak.exe
endif

$(BUILD)/examples/mono-rule-leak.exe: examples/mono-rule-leak/Rules.cs
	@mkdir -p $(@D)
	mcs -warnaserror -optimize -out:$@ $<
