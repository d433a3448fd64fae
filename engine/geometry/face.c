#include "geometry/rect.h"

const char *qnet_landmark_name(QnetLandmark landmark)
{
    static const char *const names[QNET_N_LANDMARKS] = {
        [QNET_LANDMARK_RIGHT_EYE] = "right_eye",
        [QNET_LANDMARK_LEFT_EYE] = "left_eye",
        [QNET_LANDMARK_NOSE] = "nose",
        [QNET_LANDMARK_MOUTH_RIGHT] = "mouth_right",
        [QNET_LANDMARK_MOUTH_LEFT] = "mouth_left",
        [QNET_LANDMARK_MOUTH] = "mouth",
        [QNET_LANDMARK_RIGHT_EAR] = "right_ear",
        [QNET_LANDMARK_LEFT_EAR] = "left_ear",
    };

    g_return_val_if_fail((guint)landmark < QNET_N_LANDMARKS, NULL);
    return names[landmark];
}

float qnet_rect_overlap(const QnetRect *a, const QnetRect *b)
{
    g_return_val_if_fail(a && b, 0);

    return qnet_rect_iou(a, b);
}
