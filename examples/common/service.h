/* The main loop of an example: a service that makes up its own requests. */
#ifndef EXAMPLES_SERVICE_H
#define EXAMPLES_SERVICE_H

/* NUMBER counts from 1. DRAW, from 0 to 99, picks the kind of request: each value comes once in
 * every hundred requests, in a shuffled order that is the same in every run. */
typedef void service_handler(unsigned long number, unsigned draw);

/* Read `[RATE [COUNT]]` from the command line, print "ready PID", and handle RATE requests a
 * second until COUNT are done or the process is killed. Returns the exit status. */
int service_run(int argc, char **argv, service_handler *handle);

#endif
