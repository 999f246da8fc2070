#ifndef SM_BASE_THREAD_H
#define SM_BASE_THREAD_H

#include <pthread.h>

/* As pthread_create, with a small stack, and leaving signals to the caller's thread. */
int sm_thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);

#endif
