/* A plug-in whose start-up keeps some of what it allocates. It counts that itself, for comparison.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SENSORS 8
#define READINGS 256
#define SCRATCH_SIZE 20000

struct sensor {
    char *name;
    int16_t *readings;
    uint32_t id, period;
};

struct sensor *sensors;
static size_t kept;

static void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

__attribute__((noinline)) static void add_sensor(uint32_t index, const char *name)
{
    sensors = checked(realloc(sensors, (index + 1) * sizeof *sensors));
    sensors[index] = (struct sensor){ .name = checked(strdup(name)),
                                      .readings = checked(calloc(READINGS, sizeof(int16_t))),
                                      .id = index };
    kept += sizeof *sensors + strlen(name) + 1 + READINGS * sizeof(int16_t);
}

uint8_t *calibration;

__attribute__((noinline)) static void load_calibration(void)
{
    size_t size = 600;
    calibration = checked(malloc(size));
    memset(calibration, 0x80, size);
    kept += size;
}

size_t sensors_start(void);

size_t sensors_start(void)
{
    char *scratch = checked(malloc(SCRATCH_SIZE));
    for (uint32_t i = 0; i < SENSORS; i++) {
        (void)snprintf(scratch, SCRATCH_SIZE, "thermal-%02u", (unsigned)i);
        add_sensor(i, scratch);
    }
    load_calibration();
    free(scratch);
    return kept;
}
